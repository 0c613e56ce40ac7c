//! The glue between a row function and the grid entries, which reduce any kernel and run block programs.

use rowjet_templates::cuda as templates;

use super::body::storage;
use crate::base::number::Scalar;
use crate::base::signature::{ArgumentKind, Axes, Field};
use crate::kernel::Kernel;
use crate::print::gpu::{self, Grid};
use crate::print::names::Parameters;
use crate::print::splice::fill;

/// The job that the runtime instantiates `grid.cu` with.
pub fn grid(kernel: &Kernel) -> Grid {
    let (parameters, mut glue) = (Parameters::of_kernel(kernel), Glue::default());
    if kernel.staged.words > 0 {
        glue.arguments += &format!("rj_u64 uniforms[{}];\n", kernel.staged.words);
        glue.passed.push("arguments.uniforms".into());
    }
    for (position, field) in kernel.arguments_of(ArgumentKind::Table) {
        glue.table(field, &parameters.arguments[position], kernel.arguments[position].axes);
    }
    let slices = || kernel.arguments_of(ArgumentKind::Slice).map(|(at, field)| (field, &parameters.arguments[at]));
    slices().for_each(|(_, name)| glue.arguments += &format!("rj_u64 rj_len_{name};\n"));
    if kernel.has_memory() {
        glue.arguments += super::MEMORY;
    }
    glue.passed.extend(super::rooms(kernel, "arguments"));
    for (position, field) in kernel.arguments_of(ArgumentKind::Row) {
        glue.input(field, &parameters.arguments[position], kernel.arguments[position].axes);
    }
    for (field, name) in slices() {
        let place = glue.operand(&Field { dims: vec![0], ..field.clone() }, name, "const ", Axes::All);
        glue.passed.push(format!("{{{place}, arguments.rj_len_{name}}}"));
    }
    for (output, name) in kernel.outputs.iter().zip(&parameters.outputs) {
        glue.output(&output.field, name, output.updates.is_some());
    }
    let (job, steps) = (format!("{}_grid", kernel.symbol), gpu::steps(kernel));
    let call = format!("::{}(\n            {})", kernel.symbol, glue.passed.join(",\n            "));
    let texts = [
        ("job", &*job),
        ("steps", &steps.to_string()),
        ("operands", &glue.operands.to_string()),
        ("arguments", &glue.arguments),
        ("row", &glue.row),
        ("total", &glue.total),
        ("each", &glue.each),
        ("loads", &glue.loads),
        ("call", &call),
        ("updates", &glue.updates),
        ("stores", &glue.stores),
    ];
    Grid { source: fill(templates::GRID_JOB, &texts), job, steps }
}

/// The parts of a job, gathered one parameter of the row function at a time.
#[derive(Default)]
struct Glue {
    arguments: String,
    row: String,
    total: String,
    each: String,
    loads: String,
    passed: Vec<String>,
    updates: String,
    stores: String,
    operands: usize,
}

impl Glue {
    fn table(&mut self, field: &Field, name: &str, axis: Axes) {
        self.arguments += &format!("rj_table<{}, {}> {name};\n", storage(field.ty), field.count());
        let table = format!("arguments.{name}");
        self.passed.push(if axis == Axes::Columns { format!("at.own_column({table})") } else { table });
    }

    fn input(&mut self, field: &Field, name: &str, axis: Axes) {
        let place = self.operand(field, name, "const ", axis);
        if field.dims.is_empty() {
            self.row += &format!("{} {name};\n", storage(field.ty));
            self.loads += &format!("row.{name} = *{place};\n");
            self.passed.push(format!("row.{name}"));
        } else {
            self.passed.push(place);
        }
    }

    fn output(&mut self, field: &Field, name: &str, is_update: bool) {
        let place = self.operand(field, name, "", Axes::All);
        if is_update {
            self.row += &format!("{} {name};\n", storage(field.ty));
            self.updates += &format!("*{place} = row.{name};\n");
            return self.passed.push(format!("row.{name}"));
        }
        let dims: String = field.dims.iter().map(|dim| format!(", {dim}")).collect();
        self.total += &format!("rj_values<{}{dims}> {name};\n", kind(field.ty));
        self.each += &format!("{name}.each(rj_other.{name}, rj_visit);\n");
        self.stores += &format!("total.{name}.store({place});\n");
        self.passed.push(format!("total.{name}.{}", if dims.is_empty() { "numbers[0]" } else { "array()" }));
    }

    /// Declares the next operand, and gives the expression for an element's place in it.
    fn operand(&mut self, field: &Field, name: &str, qualifier: &str, axis: Axes) -> String {
        let ty = storage(field.ty);
        self.arguments += &match field.dims.len() {
            0 => format!("{qualifier}{ty}* {name};\n"),
            rank => format!("rj_array<{qualifier}{ty}, {rank}> {name};\n"),
        };
        let axis = match axis {
            Axes::None | Axes::All => "",
            Axes::Rows => ", RJ_ROW",
            Axes::Columns => ", RJ_COLUMN",
        };
        self.operands += 1;
        format!("at.locate(arguments.{name}, {}{axis})", self.operands - 1)
    }
}

/// The struct of `combine.cu` that holds a type's rules.
fn kind(ty: Scalar) -> String {
    match ty {
        Scalar::F64 | Scalar::F32 => format!("rj_real<{}>", storage(ty)),
        Scalar::F16 | Scalar::Bf16 => format!("rj_half<{}>", ty == Scalar::Bf16),
        Scalar::Bool => "rj_truth".into(),
        _ => format!("rj_integer<{}>", storage(ty)),
    }
}
