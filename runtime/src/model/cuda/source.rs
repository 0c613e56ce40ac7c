//! The two entry points of a pass. The first is `model.cu`, filled in with one model's sizes and bindings.

use rowjet_templates::{cuda as templates, fill};

use super::chunk::{ArrayOnGpu, Cut};
use crate::cuda::compile::{EntryPoint, Key};
use crate::cuda::job::{GridEntry, GridWork};
use crate::kernel::{GridCode, Kernel};
use crate::model::pass::Pass;
use crate::model::sums::Derived;
use crate::model::{LEAF_ROWS, Matrix, Source, Term, Variable};
use crate::reduce::Op;

/// The job whose rows are the leaves of a pass.
pub(super) static LEAVES: GridCode = GridCode { job: "rj_leaves", steps: 8, source: templates::LEAVES };

/// The entry point that adds up the leaves, as one kernel needs it. It is the same for every model.
pub(super) struct LeavesEntry(pub &'static str);

impl LeavesEntry {
    const GRID: GridEntry =
        GridEntry { code: &LEAVES, work: GridWork::Tree(Op::Sum), is_nested: false, has_scratch: false };
}

impl EntryPoint for LeavesEntry {
    fn kernel(&self) -> &'static str {
        self.0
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

/// The entry point that sums the products of each leaf, for one shape of model.
pub(super) struct PassEntry {
    kernel: &'static Kernel,
    grid: &'static GridCode,
    /// What fills each marker of `model.cu`.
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
        [self.kernel.cuda.common, templates::COMBINE, templates::TILES, templates::PASS, self.grid.source, &model]
            .join("\n")
    }

    fn shared_bytes(&self) -> u32 {
        self.shared_bytes
    }
}

impl PassEntry {
    pub fn new(cut: &Cut<'_>) -> Self {
        let Cut { pass, grid, geometry, .. } = *cut;
        let Pass { model, plan, .. } = *pass;
        let numbers = Numbers::new(pass);
        let sizes = [
            ("threads", geometry.threads),
            ("least_blocks", geometry.least_blocks),
            ("leaves_per_block", geometry.leaves_per_block),
            ("leaf_threads", geometry.leaf_threads),
            ("blocks_per_leaf", geometry.blocks_per_leaf),
            ("leaf_rows", LEAF_ROWS),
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
            ("sources", sources(pass).count()),
            ("variables", model.variables.len()),
            ("numbers", numbers.count),
            ("rank", numbers.rank),
        ];
        let derive = |(at, derived)| format!("derived[{at}] = {};\n", numbers.derived(derived));
        let code = [
            ("job", grid.job.into()),
            ("tile_owner", if geometry.warp_tiles > 0 { "warp" } else { "thread" }.into()),
            ("copy", copies(cut)),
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

/// The arrays that `rj_pass` takes as its `sources`: the design matrices, and then the offsets.
pub(super) fn sources<'a>(pass: &'a Pass<'_>) -> impl Iterator<Item = usize> + use<'a> {
    let offsets = pass.model.variables.iter().filter_map(|variable| variable.offset);
    pass.model.matrices.iter().map(|matrix| matrix.array).chain(offsets)
}

/// A line for each design matrix, which copies a step's rows of it to shared memory.
fn copies(cut: &Cut<'_>) -> String {
    let arrays = cut.locate_arrays(&cut.rows_of(0), 0);
    let copy = |(source, &Matrix { array, width, column }): (usize, &Matrix)| {
        format!("pass.template copy<{source}, {column}, {width}, {}>(step, stage);\n", copying(arrays[array], width))
    };
    cut.pass.model.matrices.iter().enumerate().filter(|(_, matrix)| matrix.width > 0).map(copy).collect()
}

/// The `rj_copying` of `pass.cu` that suits a matrix in every chunk.
fn copying(matrix: ArrayOnGpu<'_>, width: usize) -> &'static str {
    const NUMBER: usize = size_of::<f64>();
    let across = matrix.located.dim_stride(0);
    let pairs_are_aligned = (matrix.located.address | matrix.down as u64).is_multiple_of(2 * NUMBER as u64);
    if across == NUMBER as isize && width.is_multiple_of(2) && pairs_are_aligned {
        "RJ_ACROSS_PAIRS"
    } else if width > 1 && across.unsigned_abs() < matrix.down.unsigned_abs() {
        "RJ_ACROSS"
    } else {
        "RJ_DOWN"
    }
}

/// A line for each variable that has an offset, which reads it.
fn fetches(pass: &Pass<'_>) -> String {
    let variables = &pass.model.variables;
    let with_offsets = (0..variables.len()).filter(|&variable| variables[variable].offset.is_some());
    let fetch = |(variable, source)| format!("row.offsets[{variable}] = pass.offset({source}, number);\n");
    with_offsets.zip(pass.model.matrices.len()..).map(fetch).collect()
}

/// The lines that give a variable, unless it is uniform, and its step, if the pass has a direction.
fn form(pass: &Pass<'_>, variable: usize, numbers: &Numbers) -> String {
    let Variable { term, offset } = pass.model.variables[variable];
    let of = |vector: &str| match term {
        Term::Linear { matrix, first } => {
            let Matrix { width, column, .. } = pass.model.matrices[matrix];
            Some(format!("pass.template predict<{column}, {width}>(staged, pass.{vector} + {first})"))
        }
        Term::Free(index) => Some(format!("pass.{vector}[{index}]")),
        Term::Fixed => None,
    };
    let value = match (of("coefficients"), offset.map(|_| format!("row.offsets[{variable}]"))) {
        (Some(term), Some(offset)) => Some(format!("__dadd_rn({term}, {offset})")),
        (term, offset) => term.or(offset),
    };
    let value = numbers.variables[variable].zip(value).map(|(at, value)| format!("row.numbers[{at}] = {value}"));
    let step = of("direction").filter(|_| !pass.direction.is_empty());
    let step = step.map(|step| format!("row.steps[{variable}] = {step}"));
    value.into_iter().chain(step).map(|line| format!("{line};\n")).collect()
}

/// The layout of `rj_row::numbers`: the input columns that are variables, and then the output columns.
struct Numbers {
    /// Where each variable is, unless it is uniform.
    variables: Vec<Option<usize>>,
    first_output: usize,
    count: usize,
    /// Where each operand starts, or -1 for data.
    firsts: Vec<String>,
    /// Each operand's strides as a C++ list, of no more than `rank` numbers.
    strides: Vec<String>,
    rank: usize,
}

impl Numbers {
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
            own.iter().zip(count..).for_each(|(&variable, at)| variables[variable] = Some(at));
            count += own.len();
        }
        let first_output = count;
        for output in signature.outputs {
            firsts.push(count.to_string());
            count += output.count();
        }
        let dims = || signature.inputs.iter().chain(signature.outputs).map(|operand| operand.dims);
        let strides = |dims: &[usize]| {
            let stride = |axis: usize| (size_of::<f64>() * dims[axis + 1..].iter().product::<usize>()).to_string();
            format!("{{{}}}", (0..dims.len()).map(stride).collect::<Vec<_>>().join(", "))
        };
        let rank = dims().map(<[_]>::len).fold(1, usize::max);
        Self { variables, first_output, count, firsts, strides: dims().map(strides).collect(), rank }
    }

    fn derived(&self, derived: &Derived) -> String {
        let output = |column: usize| format!("row.numbers[{}]", self.first_output + column);
        match derived {
            Derived::One => "1.0".into(),
            Derived::Output(column) => output(*column),
            Derived::Product(pairs) => pairs.iter().fold("0.0".into(), |sum, &(column, by)| {
                format!("__fma_rn({}, row.steps[{by}], {sum})", output(column))
            }),
        }
    }
}
