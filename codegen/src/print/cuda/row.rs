//! The row function, which every entry point and the header call.
//!
//! It takes the uniform words, the tables, the scratch memory, the inputs, a writer for each field of the records, and the
//! outputs, in that order.

use rowjet_abi::{Access, Axes};

use super::body::{Body, constant, storage};
use super::parameter::{Named, Parameter, pointer};
use crate::base::signature::Field;
use crate::kernel::Kernel;
use crate::print::gpu::{self, Staging};
use crate::print::listing::Results;

pub fn function(kernel: &Kernel) -> String {
    let parameter = Parameter::new(kernel);
    let results = Results::Columns(kernel.columns());
    let body = Body { library: &kernel.library, kernel: Some(kernel), parameters: &parameter.names, results };
    let check = if kernel.checked { "check".into() } else { constant(0u32.into()) };
    format!(
        "// {} operations. Returns 0, or the number of the check that the row fails.\n\
         RJ_INLINE rj_u32 {}(\n    {}) {{\n{}    return {check};\n}}\n",
        kernel.operations,
        kernel.symbol,
        declarations(&parameter).join(",\n    "),
        body.print(&kernel.staged.row),
    )
}

/// The type that writes one field of a row's records.
pub fn writer(field: &Field, Staging { line, ring, before, .. }: Staging) -> String {
    format!("rj_writer<{}, {}, {line}, {ring}, {before}>", storage(field.ty), field.count())
}

fn declarations(parameter: &Parameter) -> Vec<String> {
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
    if kernel.has_memory() {
        declared.push("rj_u64 rj_pitch".into());
    }
    for (slot, name) in kernel.staged.row.slots.iter().zip(&names.slots) {
        declared.push(format!("{}* __restrict__ {name}", storage(slot.ty)));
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
    for (output, name) in kernel.outputs.iter().zip(&names.outputs) {
        let field = &output.field;
        declared.push(match field.dims.is_empty() {
            true => format!("{}& {name}", storage(field.ty)),
            false => format!("{} {name}", pointer(field, "")),
        });
    }
    declared
}
