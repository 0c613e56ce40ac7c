//! The glue between a row function and the loops of `launch.cu`, which take a batch as a run of rows.

use rowjet_abi::{Access, Member, Streaming};
use rowjet_templates::{cuda as templates, fill};

use super::body::storage;
use super::parameter::{Named, Parameter};
use super::{Worker, row};
use crate::kernel::Kernel;
use crate::print::gpu::{self, Entry, WarpEntry};

/// The row function, and the job that calls it.
pub fn job(kernel: &Kernel, worker: Worker) -> String {
    let parameter = Parameter::new(kernel);
    let Glue { loads, passed, stores } = Glue::new(&parameter, worker);
    let is_output = |member| matches!(member, Member::Output(_));
    let symbol = worker.symbol(kernel);
    let function = row::name(kernel, worker, "false");
    let texts = [
        ("functions", &*row::function(kernel, worker)),
        ("job", &format!("{symbol}_job")),
        ("lanes", &gpu::lanes(kernel, false).to_string()),
        ("strided_lanes", &gpu::lanes(kernel, true).to_string()),
        ("input_count", &parameter.first_output().to_string()),
        ("output_count", &kernel.outputs.len().to_string()),
        ("inputs", &parameter.declare(|member| !is_output(member))),
        ("outputs", &parameter.declare(is_output)),
        ("loads", &(loads + &parameter.extent_locals("inputs"))),
        ("call", &format!("::{function}(\n                {})", passed.join(",\n                "))),
        ("report", &parameter.report_needs("inputs")),
        ("stores", &stores),
    ];
    fill(templates::KERNEL, &texts)
}

/// One `__global__` function that runs the job.
pub fn entry(kernel: &Kernel, kind: Entry) -> String {
    let launch = if kernel.records.is_empty() { kind.name() } else { kind.name().replace("map", "fill") };
    global_function(kernel, Worker::Thread, &kind.symbol(kernel), &launch)
}

/// The entry point in which a whole warp takes each row, if the kernel has one.
pub fn warp_entry(kernel: &Kernel) -> Option<WarpEntry> {
    kernel.staged.warp_row.as_ref()?;
    let launch = "map_by_warps";
    let symbol = format!("{}_{launch}", kernel.symbol);
    let function = global_function(kernel, Worker::Warp, &symbol, launch);
    Some(WarpEntry { symbol, source: [templates::WARP_ROWS, &job(kernel, Worker::Warp), &function].join("\n") })
}

fn global_function(kernel: &Kernel, worker: Worker, symbol: &str, launch: &str) -> String {
    // Scratch memory leaves room for few thread blocks, so the compiler must not save registers for more.
    let bounds = if kernel.has_memory() { "RJ_BLOCK_THREADS, 1" } else { "RJ_BLOCK_THREADS" };
    let texts = [
        ("bounds", bounds),
        ("symbol", symbol),
        ("launch", &format!("rj_{launch}")),
        ("job", &format!("{}_job", worker.symbol(kernel))),
    ];
    fill(templates::ENTRY, &texts)
}

/// What comes before the call of the row function, what the call passes, and what follows it.
#[derive(Default)]
struct Glue {
    loads: String,
    passed: Vec<String>,
    stores: String,
}

impl Glue {
    fn new(parameter: &Parameter, worker: Worker) -> Glue {
        let mut glue = Glue::default();
        if parameter.kernel.staged.words > 0 {
            glue.passed.push("inputs.uniforms".into());
        }
        glue.passed.extend(parameter.tables().map(|table| format!("inputs.{}", table.name)));
        glue.passed.extend(parameter.scratch_arguments("inputs", worker));
        parameter.inputs().enumerate().for_each(|(operand, input)| glue.input(input, operand));
        glue.writers(parameter);
        glue.outputs(parameter, worker);
        glue
    }

    fn input(&mut self, Named { argument, name }: Named, operand: usize) {
        if argument.access == Access::Slice {
            self.passed.push(format!("{{rj_row_of(inputs.{name}.numbers, at, {operand}), inputs.{name}.len}}"));
        } else if argument.field.dims.is_empty() {
            self.loads += &format!("const auto {name} = rj_load<N>(inputs.{name}, at, {operand});\n");
            self.passed.push(format!("{name}.lanes[lane]"));
        } else {
            self.passed.push(format!("rj_row_of(inputs.{name}, at, {operand})"));
        }
    }

    /// They follow the last input, which is the offsets of the row's records.
    fn writers(&mut self, Parameter { kernel, names, .. }: &Parameter) {
        let offsets = self.passed.last().cloned().unwrap_or_default();
        for ((field, name), staging) in kernel.records.iter().zip(&names.records).zip(gpu::staging(kernel)) {
            self.loads += &format!("{} {name}(inputs.{name}, {offsets});\n", row::writer(field, staging));
            self.passed.push(name.into());
            self.stores += &format!("{name}.finish();\n");
        }
    }

    fn outputs(&mut self, parameter: &Parameter, worker: Worker) {
        for (position, (output, name)) in parameter.kernel.outputs.iter().zip(&parameter.names.outputs).enumerate() {
            let member = parameter.output_member(position);
            let operand = parameter.first_output() + position;
            let is_scalar = output.field.dims.is_empty();
            let array = format!("rj_row_of(outputs.{member}, at, {operand})");
            if output.streaming.is_some() {
                let address = if is_scalar { format!("at.locate(outputs.{member}, {operand})") } else { array };
                let mut sink = parameter.shaped(output, &address, "inputs");
                if worker == Worker::Warp && matches!(output.streaming, Some(Streaming::Scatter { .. })) {
                    sink += ".only_if(rj_leads_warp())";
                }
                self.passed.push(sink);
            } else if is_scalar {
                self.loads += &format!("rj_pack<{}, N> {name};\n", storage(output.field.ty));
                self.passed.push(format!("{name}.lanes[lane]"));
                self.stores += &format!("rj_store(outputs.{member}, at, {operand}, {name});\n");
            } else {
                self.passed.push(array);
            }
        }
    }
}
