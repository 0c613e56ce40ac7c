//! The CUDA that specialises `pass.cu` for one model: its sizes, and a line for each binding and derived number.

use rowjet_templates::cuda as templates;

use super::geometry::Geometry;
use super::places::Places;
use crate::kernel::{GridCode, Kernel};
use crate::model::pass::Pass;
use crate::model::plan::Derived;
use crate::model::{LEAF_ROWS, Matrix, Source, Term, Variable};

pub(super) const SYMBOL: &str = "rj_model_pass";

/// The whole module, given what [`model`] wrote.
pub(super) fn module(kernel: &Kernel, grid: &GridCode, model: &str) -> String {
    [kernel.cuda.common, templates::COMBINE, templates::TILES, templates::PASS, grid.source, model].join("\n")
}

/// The arrays that the entry takes as its `sources`.
pub(super) fn sources<'a>(pass: &'a Pass<'_>) -> impl Iterator<Item = usize> + use<'a> {
    let offsets = pass.model.variables.iter().filter_map(|variable| variable.offset);
    pass.model.matrices.iter().map(|matrix| matrix.array).chain(offsets)
}

/// The struct that `rj_pass` takes, and the entry.
pub(super) fn model(pass: &Pass<'_>, grid: &GridCode, geometry: Geometry, places: &Places<'_>) -> String {
    let Geometry { edge, tiles, warp_tiles, sheets, teams, team_threads, rows, threads, split, stages, .. } = geometry;
    let (model, plan, numbers) = (pass.model, pass.plan, Numbers::new(pass));
    let copy = |(source, &Matrix { array, width, column }): (usize, &Matrix)| {
        let way = places.arrays[array].copying();
        format!("        pass.template copy<{source}, {column}, {width}, {way}>(step, stage);\n")
    };
    let copies: String = model.matrices.iter().enumerate().filter(|(_, matrix)| matrix.width > 0).map(copy).collect();
    let with_offsets = (0..model.variables.len()).filter(|&variable| model.variables[variable].offset.is_some());
    let fetch = |(variable, source)| format!("        row.offsets[{variable}] = pass.offset({source}, number);\n");
    let fetches: String = with_offsets.zip(model.matrices.len()..).map(fetch).collect();
    let forms: String = (0..model.variables.len()).map(|variable| form(pass, variable, &numbers)).collect();
    let derive = |(at, derived)| format!("        derived[{at}] = {};\n", numbers.derived(derived));
    let derives: String = plan.derived.iter().enumerate().map(derive).collect();
    let Numbers { firsts, strides, rank, count, .. } = &numbers;
    format!(
        "struct rj_model {{
    typedef {job} Job;
    typedef rj_{owner}_tiles<rj_model> Tiles;
    static constexpr int THREADS = {threads}, TEAMS = {teams}, TEAM_THREADS = {team_threads}, SHEETS = {sheets};
    static constexpr int LEAF_ROWS = {LEAF_ROWS}, ROWS = {rows}, STAGES = {stages}, SPLIT = {split};
    static constexpr int EDGE = {edge}, TILES = {tiles}, WEIGHTED = {weighted}, WARP_TILES = {warp_tiles};
    static constexpr int COLUMNS = {columns}, PITCH = {pitch}, STAGE_NUMBERS = {stage};
    static constexpr int FIRST_DERIVED = {first_derived}, DERIVED = {derived};
    static constexpr int INPUTS = {inputs}, SOURCES = {sources}, VARIABLES = {variables}, NUMBERS = {count};

    static RJ_INLINE int number(int operand) {{
        constexpr int firsts[] = {{{firsts}}};
        return firsts[operand];
    }}
    static RJ_INLINE int stride(int operand, int axis) {{
        constexpr int strides[][{rank}] = {{{strides}}};
        return strides[operand][axis];
    }}
    template <class Pass> static RJ_INLINE void copy(const Pass& pass, rj_u32 step, double* stage) {{
{copies}    }}
    template <class Pass, class Row> static RJ_INLINE void fetch(const Pass& pass, Row& row, rj_i64 number) {{
{fetches}    }}
    template <class Pass, class Row> static RJ_INLINE void form(const Pass& pass, Row& row, const double* staged) {{
{forms}    }}
    template <class Row> static RJ_INLINE void derive(const Row& row, double* derived) {{
{derives}    }}
}};

extern \"C\" __global__ void __launch_bounds__({threads}, {blocks}) {SYMBOL}(const rj_pass<rj_model> launch) {{
    launch.run();
}}
",
        job = grid.job,
        owner = if warp_tiles > 0 { "warp" } else { "thread" },
        pitch = plan.columns + 2,
        stage = geometry.stage_bytes / 8,
        blocks = geometry.blocks,
        weighted = u8::from(plan.is_weighted()),
        columns = plan.columns,
        first_derived = plan.first_derived,
        derived = plan.derived.len(),
        inputs = model.inputs.len(),
        sources = sources(pass).count(),
        variables = model.variables.len(),
    )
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
    value.into_iter().chain(step).map(|line| format!("        {line};\n")).collect()
}

/// The layout of `rj_row::numbers`.
struct Numbers {
    /// Where each variable is, unless it is uniform.
    variables: Vec<Option<usize>>,
    first_output: usize,
    count: usize,
    /// As C++ lists by operand: where it starts, or -1 for data; and its strides, of which none has more than `rank`.
    firsts: String,
    strides: String,
    rank: usize,
}

impl Numbers {
    fn new(pass: &Pass<'_>) -> Self {
        let (mut variables, mut firsts, mut count) = (vec![None; pass.model.variables.len()], Vec::new(), 0);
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
        for output in pass.kernel.outputs {
            firsts.push(count.to_string());
            count += output.dims.iter().product::<usize>();
        }
        let dims = || pass.kernel.inputs.iter().chain(pass.kernel.outputs).map(|operand| operand.dims);
        let strides = |dims: &[usize]| {
            let strides = (1..=dims.len()).map(|after| (8 * dims[after..].iter().product::<usize>()).to_string());
            format!("{{{}}}", strides.collect::<Vec<_>>().join(", "))
        };
        let (strides, rank) =
            (dims().map(strides).collect::<Vec<_>>().join(", "), dims().map(<[_]>::len).fold(1, usize::max));
        Self { variables, first_output, count, firsts: firsts.join(", "), strides, rank }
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
