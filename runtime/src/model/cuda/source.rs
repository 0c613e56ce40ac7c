//! The CUDA source of a pass's two entry points.
//!
//! The first is the template `model.cu`, filled in with one model's sizes and bindings. The second is the same for
//! every model.

use rowjet_templates::{cuda as templates, fill};

use super::partition::Partition;
use crate::cuda::compile::{EntryPoint, Key};
use crate::cuda::job::{GridEntry, GridWork};
use crate::kernel::{GridCode, Kernel, SourceText};
use crate::model::pass::Pass;
use crate::model::sums::Derived;
use crate::model::{Matrix, Source, Term, Variable};
use crate::reduce::Op;

/// The job whose rows are the leaves of a pass. `steps` repeats `STEPS` in its source.
pub(super) static LEAVES: GridCode = GridCode { job: "rj_leaves", steps: 8, source: SourceText(&[templates::LEAVES]) };

/// The entry point that adds up the leaves.
pub(super) struct LeavesEntry {
    /// The kernel that an error names.
    kernel: &'static str,
}

impl LeavesEntry {
    const GRID: GridEntry = GridEntry {
        code: &LEAVES,
        work: GridWork::Tree(Op::Sum),
        is_nested: false,
        has_scratch: false,
        gathers_widely: false,
        is_wide: false,
    };

    pub fn new(pass: &Pass<'_>) -> Self {
        Self { kernel: pass.kernel.name }
    }
}

impl EntryPoint for LeavesEntry {
    fn kernel(&self) -> &'static str {
        self.kernel
    }

    fn key(&self) -> Key {
        Self::GRID.key()
    }

    fn symbol(&self) -> String {
        Self::GRID.symbol()
    }

    fn source(&self) -> String {
        Self::GRID.source(&templates::prelude())
    }
}

/// The entry point that sums the products within each leaf, for one shape of model.
pub(super) struct PassEntry {
    kernel: &'static Kernel,
    grid: &'static GridCode,
    /// Each marker of `model.cu`, with the text that fills it.
    texts: Vec<(&'static str, String)>,
    shared_bytes: u32,
}

impl EntryPoint for PassEntry {
    fn kernel(&self) -> &'static str {
        self.kernel.name
    }

    fn key(&self) -> Key {
        Key::variant(self.kernel, &self.texts)
    }

    fn symbol(&self) -> String {
        "rj_model_pass".into()
    }

    fn source(&self) -> String {
        let texts: Vec<(&str, &str)> = self.texts.iter().map(|(marker, text)| (*marker, &**text)).collect();
        let model = fill(templates::MODEL, &texts);
        let common = self.kernel.cuda.common.text();
        let job = self.grid.source.text();
        [&common, templates::COMBINE, templates::COPIES, templates::TILES, templates::PASS, &job, &model].join("\n")
    }

    fn shared_bytes(&self) -> u32 {
        self.shared_bytes
    }
}

impl PassEntry {
    pub fn new(partition: &Partition<'_>) -> Self {
        let Partition { pass, grid, geometry, .. } = *partition;
        let Pass { model, plan, .. } = *pass;
        let numbers = RowNumbers::new(pass);
        let sizes = [
            ("threads", geometry.threads),
            ("least_blocks", geometry.least_blocks),
            ("leaves_per_block", geometry.leaves_per_block),
            ("leaf_threads", geometry.leaf_threads),
            ("blocks_per_leaf", geometry.blocks_per_leaf),
            ("leaf_rows", geometry.leaf_rows),
            ("step_rows", geometry.step_rows),
            ("stages", geometry.stages),
            ("row_threads", geometry.row_threads),
            ("edge", geometry.edge),
            ("tiles", geometry.tiles),
            ("weighted", plan.is_weighted().into()),
            ("warp_tiles", geometry.warp_tiles),
            ("columns", plan.columns),
            ("pitch", geometry.pitch),
            ("stage_numbers", geometry.stage_bytes / size_of::<f64>()),
            ("first_derived", plan.first_derived),
            ("derived", plan.derived.len()),
            ("inputs", model.inputs.len()),
            ("bound_arrays", bound_arrays(pass).count()),
            ("variables", model.variables.len()),
            ("numbers", numbers.count),
            ("rank", numbers.rank),
        ];
        let derive = |(at, derived)| format!("derived[{at}] = {};\n", numbers.derived(derived));
        let code = [
            ("job", grid.job.into()),
            ("is_split", geometry.is_split.to_string()),
            ("tile_owner", if geometry.warp_tiles > 0 { "warp" } else { "thread" }.into()),
            ("copy", copies(partition)),
            ("fetch", fetches(pass)),
            ("form", (0..model.variables.len()).map(|variable| form(pass, variable, &numbers)).collect()),
            ("derive", plan.derived.iter().enumerate().map(derive).collect()),
            ("firsts", numbers.firsts.join(", ")),
            ("strides", numbers.strides.join(", ")),
        ];
        let texts = sizes.map(|(marker, size)| (marker, size.to_string())).into_iter().chain(code).collect();
        Self { kernel: pass.kernel, grid, texts, shared_bytes: geometry.shared_bytes() as u32 }
    }
}

/// The arrays that bindings brought to the model, in the order of `rj_pass`: the design matrices, and then the offsets.
pub(super) fn bound_arrays<'a>(pass: &'a Pass<'_>) -> impl Iterator<Item = usize> + use<'a> {
    let matrices = pass.model.matrices.iter().map(|matrix| matrix.array);
    let offsets = pass.model.variables.iter().filter_map(|variable| variable.offset);
    matrices.chain(offsets)
}

/// A line for each design matrix, which copies a step's rows of it to shared memory.
fn copies(partition: &Partition<'_>) -> String {
    let matrices = partition.pass.model.matrices.iter().zip(partition.copying());
    let mut lines = String::new();
    for (position, (&Matrix { width, column, .. }, way)) in matrices.enumerate() {
        if width > 0 {
            let way = way.in_cuda();
            lines += &format!("pass.template copy<{position}, {column}, {width}, {way}>(step, stage);\n");
        }
    }
    lines
}

/// A line for each variable that has an offset, which reads it.
fn fetches(pass: &Pass<'_>) -> String {
    let variables = &pass.model.variables;
    let with_offsets = (0..variables.len()).filter(|&variable| variables[variable].offset.is_some());
    let first_offset = pass.model.matrices.len();
    let fetch = |(variable, array)| format!("row.offsets[{variable}] = pass.offset({array}, number);\n");
    with_offsets.zip(first_offset..).map(fetch).collect()
}

/// The lines that give a variable's value, unless it is uniform, and its tangent, if the pass has a direction.
fn form(pass: &Pass<'_>, variable: usize, numbers: &RowNumbers) -> String {
    let Variable { term, offset } = pass.model.variables[variable];
    let term_at = |vector: &str| match term {
        Term::Linear { matrix, first } => {
            let Matrix { width, column, .. } = pass.model.matrices[matrix];
            Some(format!("pass.template predict<{column}, {width}>(staged, pass.{vector} + {first})"))
        }
        Term::Free(index) => Some(format!("pass.{vector}[{index}]")),
        Term::Fixed => None,
    };
    let offset = offset.map(|_| format!("row.offsets[{variable}]"));
    let value = match (term_at("coefficients"), offset) {
        (Some(term), Some(offset)) => Some(format!("__dadd_rn({term}, {offset})")),
        (term, offset) => term.or(offset),
    };

    let mut lines = String::new();
    if let Some(position) = numbers.variables[variable]
        && let Some(value) = value
    {
        lines += &format!("row.numbers[{position}] = {value};\n");
    }
    if !pass.direction.is_empty()
        && let Some(tangent) = term_at("direction")
    {
        lines += &format!("row.tangents[{variable}] = {tangent};\n");
    }
    lines
}

/// The layout of the numbers that a row has only in registers: the input columns that are variables, and then the
/// output columns. In the CUDA they are `rj_row::numbers`.
struct RowNumbers {
    /// Where each variable is, unless it is uniform.
    variables: Vec<Option<usize>>,
    first_output: usize,
    count: usize,
    /// Where each of the kernel's operands starts, or -1 if it is data in memory.
    firsts: Vec<String>,
    /// Each operand's strides, as a C++ list.
    strides: Vec<String>,
    /// The most strides that an operand has, and at least 1.
    rank: usize,
}

impl RowNumbers {
    fn new(pass: &Pass<'_>) -> Self {
        let signature = &pass.kernel.signature;
        let mut variables = vec![None; pass.model.variables.len()];
        let mut firsts = Vec::new();
        let mut count = 0;
        for source in &pass.model.inputs {
            let Source::Variables(own) = source else {
                firsts.push("-1".into());
                continue;
            };
            firsts.push(count.to_string());
            for &variable in own {
                variables[variable] = Some(count);
                count += 1;
            }
        }
        let first_output = count;
        for output in signature.outputs {
            firsts.push(count.to_string());
            count += output.count();
        }
        let operands = signature.inputs.iter().chain(signature.outputs);
        let strides = operands.clone().map(|operand| row_major_strides(operand.dims)).collect();
        let rank = operands.map(|operand| operand.dims.len()).fold(1, usize::max);
        Self { variables, first_output, count, firsts, strides, rank }
    }

    /// The C++ expression for a derived number.
    fn derived(&self, derived: &Derived) -> String {
        let output = |column: usize| format!("row.numbers[{}]", self.first_output + column);
        match derived {
            Derived::One => "1.0".into(),
            Derived::Output(column) => output(*column),
            Derived::HessianRow(terms) => terms.iter().fold("0.0".into(), |sum, term| {
                format!("__fma_rn({}, row.tangents[{}], {sum})", output(term.output), term.variable)
            }),
        }
    }
}

/// The strides in bytes of a row-major array of `f64`, as a C++ list.
fn row_major_strides(dims: &[usize]) -> String {
    let stride = |axis: usize| size_of::<f64>() * dims[axis + 1..].iter().product::<usize>();
    let strides: Vec<String> = (0..dims.len()).map(|axis| stride(axis).to_string()).collect();
    format!("{{{}}}", strides.join(", "))
}
