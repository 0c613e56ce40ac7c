//! The glue between a row function and the loops of `grid.cu` and `pass.cu`, which reduce rows and run blocks and models.

use rowjet_abi::{Access, Axes, Member};
use rowjet_templates::{cuda as templates, fill};

use super::body::storage;
use super::parameter::{Named, Parameter};
use crate::base::number::Scalar;
use crate::kernel::{Kernel, Output};
use crate::print::gpu::{self, Grid};

/// The job that the runtime instantiates those templates with.
pub fn job(kernel: &Kernel) -> Grid {
    let parameter = Parameter::new(kernel);
    let glue = Glue::new(&parameter);
    let job = format!("{}_grid", kernel.symbol);
    let steps = gpu::steps(kernel);
    let texts = [
        ("job", &*job),
        ("steps", &steps.to_string()),
        ("operands", &(parameter.first_output() + kernel.outputs.len()).to_string()),
        ("has_scratch", &kernel.has_memory().to_string()),
        // Each template declares the first two members itself.
        ("arguments", &parameter.declare(|member| !matches!(member, Member::Rows | Member::Status))),
        ("row", &glue.row),
        ("total", &glue.total),
        ("each", &glue.each),
        ("loads", &glue.loads),
        ("call", &format!("::{}(\n            {})", kernel.symbol, glue.passed.join(",\n            "))),
        ("updates", &glue.updates),
        ("stores", &glue.stores),
    ];
    Grid { source: fill(templates::GRID_JOB, &texts), job, steps }
}

/// The texts of `grid_job.cu`, gathered one argument of the row function at a time.
#[derive(Default)]
struct Glue {
    row: String,
    total: String,
    each: String,
    loads: String,
    passed: Vec<String>,
    updates: String,
    stores: String,
}

impl Glue {
    fn new(parameter: &Parameter) -> Glue {
        let mut glue = Glue::default();
        if parameter.kernel.staged.words > 0 {
            glue.passed.push("arguments.uniforms".into());
        }
        for Named { argument, name } in parameter.tables() {
            let table = format!("arguments.{name}");
            glue.passed.push(if argument.axes == Axes::Columns { format!("at.own_column({table})") } else { table });
        }
        glue.passed.extend(parameter.scratch_arguments("arguments"));
        parameter.inputs().enumerate().for_each(|(operand, input)| glue.input(input, operand));
        for (position, (output, name)) in parameter.kernel.outputs.iter().zip(&parameter.names.outputs).enumerate() {
            let address = locate(parameter.output_member(position), parameter.first_output() + position, Axes::All);
            glue.output(output, name, &address);
        }
        glue
    }

    fn input(&mut self, Named { argument, name }: Named, operand: usize) {
        if argument.access == Access::Slice {
            let numbers = locate(&format!("{name}.numbers"), operand, argument.axes);
            self.passed.push(format!("{{{numbers}, arguments.{name}.len}}"));
        } else if argument.field.dims.is_empty() {
            self.row += &format!("{} {name};\n", storage(argument.field.ty));
            self.loads += &format!("row.{name} = *{};\n", locate(name, operand, argument.axes));
            self.passed.push(format!("row.{name}"));
        } else {
            self.passed.push(locate(name, operand, argument.axes));
        }
    }

    /// An output stays in registers until the template stores it: a thread past the batch's edge must store nothing.
    fn output(&mut self, Output { field, updates, .. }: &Output, name: &str, address: &str) {
        let dims: String = field.dims.iter().map(|dim| format!(", {dim}")).collect();
        let member = format!("rj_values<{}{dims}> {name};\n", kind(field.ty));
        let owner = if updates.is_some() { "row" } else { "total" };
        let store = format!("{owner}.{name}.store({address});\n");
        if updates.is_some() {
            self.row += &member;
            self.updates += &store;
        } else {
            self.total += &member;
            self.each += &format!("{name}.each(rj_other.{name}, rj_visit);\n");
            self.stores += &store;
        }
        self.passed.push(format!("{owner}.{name}.{}", if dims.is_empty() { "numbers[0]" } else { "array()" }));
    }
}

/// The expression for where an element is, in a member of the arguments.
fn locate(member: &str, operand: usize, axes: Axes) -> String {
    let axis = match axes {
        Axes::None | Axes::All => "",
        Axes::Rows => ", RJ_ROW",
        Axes::Columns => ", RJ_COLUMN",
    };
    format!("at.locate(arguments.{member}, {operand}{axis})")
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
