//! The row function, which every entry point and the header call.
//!
//! It takes the uniform words, the tables, the extents, the scratch memory, the inputs, a writer for each field of the
//! records, and the outputs, in that order. A streamed output is a sink (`streams.cu`), whose type is a template parameter.

use rowjet_abi::{Access, Axes, Streaming};

use super::body::{Body, constant, storage};
use super::parameter::{Named, Parameter, pointer};
use super::{Worker, registers};
use crate::base::signature::Field;
use crate::kernel::Kernel;
use crate::print::gpu::{self, Staging};
use crate::print::listing::Results;

pub fn function(kernel: &Kernel, worker: Worker) -> String {
    let parameter = Parameter::new(kernel);
    let results = Results::Columns(kernel.columns());
    let preloaded = registers::preloaded(kernel);
    let parameters = &parameter.names;
    let body = Body { library: &kernel.library, kernel: Some(kernel), parameters, results, preloaded, worker };
    let row = kernel.staged.warp_row.as_ref().filter(|_| worker == Worker::Warp).unwrap_or(&kernel.staged.row);
    let check = if kernel.checked { "check".into() } else { constant(0u32.into()) };
    let for_each_scattered = |method: &str| -> String {
        let outputs = kernel.outputs.iter().zip(&parameter.names.outputs);
        let scattered = outputs.filter(|(output, _)| matches!(output.streaming, Some(Streaming::Scatter { .. })));
        scattered.map(|(_, name)| format!("    {name}.{method}();\n")).collect()
    };
    format!(
        "// {} operations. Returns 0, or the number of the check that the row fails.\n\
         {}RJ_INLINE rj_u32 {}(\n    {}) {{\n{}{}{}    return {check};\n}}\n",
        kernel.operations,
        template_head(kernel),
        worker.symbol(kernel),
        declarations(&parameter, worker).join(",\n    "),
        for_each_scattered("start"),
        body.print(row),
        for_each_scattered("finish"),
    )
}

/// What a caller calls it. `in_step` is C++ for whether the threads of a warp combine what they emit.
pub fn name(kernel: &Kernel, worker: Worker, in_step: &str) -> String {
    let symbol = worker.symbol(kernel);
    if gpu::has_streams(kernel) { format!("{symbol}<{in_step}>") } else { symbol }
}

fn template_head(kernel: &Kernel) -> String {
    let streamed = (0..kernel.outputs.len()).filter(|&output| kernel.outputs[output].streaming.is_some());
    let sinks: String = streamed.map(|output| format!(", class rj_sink_{output}")).collect();
    if sinks.is_empty() { sinks } else { format!("template <bool RJ_IN_STEP{sinks}>\n") }
}

/// The type that writes one field of a row's records.
pub fn writer(field: &Field, Staging { line, ring, before, .. }: Staging) -> String {
    format!("rj_writer<{}, {}, {line}, {ring}, {before}>", storage(field.ty), field.count())
}

fn declarations(parameter: &Parameter, worker: Worker) -> Vec<String> {
    let Parameter { kernel, names, .. } = parameter;
    let mut declared = Vec::new();
    if kernel.staged.words > 0 {
        declared.push("const rj_u64* uniforms".into());
    }
    for Named { argument, name } in parameter.tables() {
        let ty = storage(argument.field.ty);
        declared.push(match argument.axes {
            Axes::Columns => format!("rj_column<{ty}> {name}"),
            _ => format!("rj_table<{ty}, {}> {name}", argument.field.count()),
        });
    }
    if !kernel.staged.row.extents.is_empty() {
        declared.extend(["const rj_u64* rj_capacities", "bool rj_is_rehearsal", "rj_u64* rj_needs"].map(String::from));
    }
    if !kernel.staged.row.slots.is_empty() {
        declared.push("rj_u64 rj_pitch".into());
    }
    // `__restrict__` would let the compiler overlook what the warp's other threads write.
    let qualifier = if worker == Worker::Thread { " __restrict__" } else { "" };
    for (slot, name) in kernel.staged.row.slots.iter().zip(&names.slots) {
        declared.push(format!("{}*{qualifier} {name}", storage(slot.ty)));
    }
    for Named { argument, name } in parameter.inputs() {
        let field = &argument.field;
        declared.push(match argument.access {
            Access::Slice => format!("rj_slice<{}> {name}", storage(field.ty)),
            _ if field.dims.is_empty() => format!("{} {name}", storage(field.ty)),
            _ => format!("{} {name}", pointer(field, "const ")),
        });
    }
    for ((field, name), staging) in kernel.records.iter().zip(&names.records).zip(gpu::staging(kernel)) {
        declared.push(format!("{}& {name}", writer(field, staging)));
    }
    for (position, (output, name)) in kernel.outputs.iter().zip(&names.outputs).enumerate() {
        let field = &output.field;
        declared.push(match output.streaming {
            Some(_) => format!("rj_sink_{position} {name}"),
            None if field.dims.is_empty() => format!("{}& {name}", storage(field.ty)),
            None => format!("{} {name}", pointer(field, "")),
        });
    }
    declared
}
