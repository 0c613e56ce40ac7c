//! The glue between a row function and the loops of `grid.cu`, `wide.cu` and `pass.cu`, which reduce rows and run blocks
//! and models.

use rowjet_abi::{Access, Axes, Member, Streaming};
use rowjet_templates::{cuda as templates, fill};

use super::body::storage;
use super::parameter::{Named, Parameter};
use super::{Worker, registers, row};
use crate::base::number::Scalar;
use crate::kernel::{Kernel, Output};
use crate::print::gpu::{self, Grid};

/// What the job calls the struct of its arguments.
const OWNER: &str = "arguments";

/// The job that the runtime instantiates those templates with.
pub fn job(kernel: &Kernel) -> Grid {
    let parameter = Parameter::new(kernel);
    let glue = Glue::new(&parameter);
    let job = format!("{}_grid", kernel.symbol);
    let steps = gpu::steps(kernel);
    let function = row::name(kernel, Worker::Thread, "Sinks::IN_STEP");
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
        ("needs", &parameter.extent_locals(OWNER)),
        ("call", &format!("::{function}(\n            {})", glue.passed.join(",\n            "))),
        ("report", &parameter.report_needs(OWNER)),
        ("updates", &glue.updates),
        ("stores", &glue.stores),
        ("wide", &wide_members(&parameter, &glue)),
    ];
    Grid { source: fill(templates::GRID_JOB, &texts), job, steps }
}

/// The members that only `wide.cu` uses, if it runs this kernel.
fn wide_members(parameter: &Parameter, glue: &Glue) -> String {
    let operands = parameter.kernel.operands();
    let signature = operands.signature();
    if !signature.is_wide() {
        return String::new();
    }
    let summed = parameter.kernel.outputs.iter().filter(|output| output.is_summed).count();
    let texts = [
        ("summed", &*summed.to_string()),
        ("results", &signature.results().len().to_string()),
        ("inputs", &parameter.first_output().to_string()),
        ("least_warps", &registers::least_warps(parameter.kernel).to_string()),
        ("kinds", &glue.kinds.join(", ")),
        ("visits", &glue.visits),
    ];
    fill(templates::WIDE_JOB, &texts)
}

/// The texts of `grid_job.cu` and `wide_job.cu`, gathered one argument of the row function at a time.
#[derive(Default)]
struct Glue {
    row: String,
    total: String,
    each: String,
    loads: String,
    passed: Vec<String>,
    updates: String,
    stores: String,
    /// The results' kinds of number, each once.
    kinds: Vec<String>,
    visits: String,
}

impl Glue {
    fn new(parameter: &Parameter) -> Glue {
        let mut glue = Glue::default();
        if parameter.kernel.staged.words > 0 {
            glue.passed.push(format!("{OWNER}.uniforms"));
        }
        for Named { argument, name } in parameter.tables() {
            let table = format!("{OWNER}.{name}");
            glue.passed.push(if argument.axes == Axes::Columns { format!("at.own_column({table})") } else { table });
        }
        glue.passed.extend(parameter.scratch_arguments(OWNER, Worker::Thread));
        parameter.inputs().enumerate().for_each(|(operand, input)| glue.input(input, operand));
        for (position, (output, name)) in parameter.kernel.outputs.iter().zip(&parameter.names.outputs).enumerate() {
            let address = locate(parameter.output_member(position), parameter.first_output() + position, Axes::All);
            match output.updates {
                Some(_) => glue.update(output, name, &address),
                None => glue.result(parameter, position, &address),
            }
        }
        glue
    }

    fn input(&mut self, Named { argument, name }: Named, operand: usize) {
        if argument.access == Access::Slice {
            let numbers = locate(&format!("{name}.numbers"), operand, argument.axes);
            self.passed.push(format!("{{{numbers}, {OWNER}.{name}.len}}"));
        } else if argument.field.dims.is_empty() {
            self.row += &format!("{} {name};\n", storage(argument.field.ty));
            self.loads += &format!("row.{name} = *{};\n", locate(name, operand, argument.axes));
            self.passed.push(format!("row.{name}"));
        } else {
            self.passed.push(locate(name, operand, argument.axes));
        }
    }

    /// The thread holds an update until the template stores it: a thread past the batch's edge must store nothing.
    fn update(&mut self, output: &Output, name: &str, address: &str) {
        self.row += &holder(output, name);
        self.updates += &format!("row.{name}.store({address});\n");
        self.passed.push(format!("row.{name}.{}", held_argument(output)));
    }

    /// A result of fixed shape can be held too. The template's `sinks` choose where a streamed one goes.
    fn result(&mut self, parameter: &Parameter, position: usize, address: &str) {
        let output = &parameter.kernel.outputs[position];
        let name = &parameter.names.outputs[position];
        let tag = format!("rj_result<{position}, {}>()", self.kind_position(output.field.ty));
        let described = format!("{tag}, {}", parameter.shaped(output, address, OWNER));
        let held = format!("total.{name}");
        let can_be_held = output.lengths.is_empty() && !matches!(output.streaming, Some(Streaming::Scatter { .. }));
        if can_be_held {
            self.total += &holder(output, name);
            self.each += &format!("{name}.each(rj_other.{name}, rj_visit);\n");
            self.stores += &format!("{held}.store({address});\n");
        }
        self.passed.push(match output.streaming {
            None => format!("{held}.{}", held_argument(output)),
            Some(Streaming::Emit) if can_be_held => format!("sinks.of({described}, {held})"),
            Some(Streaming::Emit) => format!("sinks.of({described})"),
            Some(Streaming::Scatter { log }) => format!("sinks.logged({described}, {})", parameter.log(log, OWNER)),
        });
        let numbers = match output.streaming {
            None => &held,
            Some(Streaming::Emit) => "rj_emitted()",
            Some(Streaming::Scatter { .. }) => "rj_scattered()",
        };
        self.visits += &format!("visit({described}, {numbers});\n");
    }

    fn kind_position(&mut self, ty: Scalar) -> usize {
        let kind = kind(ty);
        self.kinds.iter().position(|known| *known == kind).unwrap_or_else(|| {
            self.kinds.push(kind);
            self.kinds.len() - 1
        })
    }
}

/// The member in which a thread holds an output.
fn holder(Output { field, .. }: &Output, name: &str) -> String {
    let dims: String = field.dims.iter().map(|dim| format!(", {dim}")).collect();
    format!("rj_values<{}{dims}> {name};\n", kind(field.ty))
}

/// What the row function is given of that member, unless the output is streamed.
fn held_argument(output: &Output) -> &'static str {
    if output.field.dims.is_empty() { "numbers[0]" } else { "array()" }
}

/// The expression for where an element is, in a member of the arguments.
fn locate(member: &str, operand: usize, axes: Axes) -> String {
    let axis = match axes {
        Axes::None | Axes::All => "",
        Axes::Rows => ", RJ_ROW",
        Axes::Columns => ", RJ_COLUMN",
    };
    format!("at.locate({OWNER}.{member}, {operand}{axis})")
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
