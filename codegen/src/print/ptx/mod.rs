//! Printing PTX, which a driver compiles without NVRTC.
//!
//! An entry point holds its whole row, with no calls: whether a function is inlined would be up to each driver.

mod block;
mod groups;
mod instructions;
mod parameter;
mod row;

use rowjet_templates::{fill, ptx as templates};

use super::gpu::{self, Code, Entry};
use crate::kernel::{Kernel, Service};
use parameter::{Column, Parameter};

/// Kernels with all their entry points, as one module. One that has no PTX is a comment that says why.
pub fn file(kernels: &[&Kernel]) -> String {
    let sources = |kernel: &&Kernel| match kernel.obstacle(Service::Ptx) {
        Some(reason) => vec![format!("// {} has no PTX: {reason}.\n", kernel.symbol)],
        None => entries(kernel).into_iter().map(|(_, source)| source).collect(),
    };
    let entries = kernels.iter().flat_map(sources);
    let with_ptx: Vec<&Kernel> = kernels.iter().copied().filter(|kernel| kernel.supports(Service::Ptx)).collect();
    header(&with_ptx) + &entries.collect::<Vec<_>>().join("\n")
}

/// One kernel, for the driver to compile an entry point at a time.
pub fn code(kernel: &Kernel) -> Code {
    Code { common: header(&[kernel]), entries: entries(kernel), by_warps: None, grid: None, staged_record_bytes: 0 }
}

fn header(kernels: &[&Kernel]) -> String {
    let mut tables = String::new();
    if let Some(library) = kernels.first().map(|kernel| &kernel.library) {
        for number in library.needs(kernels.iter().map(|kernel| &kernel.staged.row)).tables {
            let numbers = &library.tables[number as usize].numbers;
            let size = numbers[0].ty().size();
            let len = numbers.len();
            let bits = gpu::table_bits(numbers);
            tables += &format!(".global .align {size} .b{} rj_table_{number}[{len}] = {{\n{bits}\n}};\n\n", 8 * size);
        }
    }
    let (version, target) = oldest_isa(kernels);
    fill(templates::FILE, &[("version", version), ("target", target), ("tables", &tables)])
}

/// The oldest PTX version and target that have everything these kernels use.
fn oldest_isa(kernels: &[&Kernel]) -> (&'static str, &'static str) {
    const CLASSIC_PARAMETER_BYTES: usize = 4096;
    if kernels.iter().any(|kernel| Parameter::new(kernel, false).bytes(true) > CLASSIC_PARAMETER_BYTES) {
        ("8.1", "sm_70")
    } else if kernels.iter().any(|kernel| kernel.is_countable()) {
        // For `shfl.sync`.
        ("6.0", "sm_35")
    } else {
        // For `ld.global.nc` and the 64-bit `red.min`.
        ("3.1", "sm_35")
    }
}

fn entries(kernel: &Kernel) -> Vec<(Entry, String)> {
    let kinds: Vec<Entry> = Entry::all(kernel).collect();
    let mut entries = Vec::new();
    for layouts in kinds.chunk_by(|a, b| a.counts == b.counts) {
        let parameter = Parameter::new(kernel, layouts[0].counts);
        // Once a row is located, its code is the same in every layout.
        let single = row::single(&parameter);
        entries.extend(layouts.iter().map(|&kind| (kind, entry(&parameter, kind, &single))));
    }
    entries
}

fn entry(parameter: &Parameter, kind: Entry, single: &str) -> String {
    let lanes = gpu::lanes(parameter.kernel, kind.strided);
    let mut rows = format!("{single}add.u64 %row, %row, 1;");
    if lanes > 1 {
        rows = fill(templates::GROUP, &[("group", &groups::group(parameter, lanes, kind.strided)), ("single", &rows)]);
    }
    let texts = [
        ("symbol", &*kind.symbol(parameter.kernel)),
        ("bytes", &parameter.bytes(kind.strided).to_string()),
        ("operands", &parameter.columns.len().max(1).to_string()),
        ("lanes", &lanes.to_string()),
        ("locate", &if kind.strided { locate_strided(parameter) } else { locate_contiguous(parameter) }),
        ("rows", &rows),
        ("finish", if kind.counts { templates::COUNT } else { "" }),
    ];
    fill(templates::ENTRY, &texts)
}

fn locate_contiguous(parameter: &Parameter) -> String {
    let locate = |column: &Column| {
        let at = column.at();
        let size = column.field.ty.size();
        format!("ld.param.u64 {at}, [words+{}];\nmad.lo.u64 {at}, %row, {size}, {at};\n", column.origin)
    };
    parameter.columns.iter().map(locate).collect::<String>() + "sub.u64 %run, %rows, %row;"
}

fn locate_strided(parameter: &Parameter) -> String {
    let mut first_offsets = String::new();
    let mut offsets = String::new();
    for column in &parameter.columns {
        let at = column.at();
        let strides = parameter.strides(column);
        let advance = format!("mad.lo.u64 {at}, %index, %stride, {at};");
        first_offsets += &format!("ld.param.u64 {at}, [words+{}];\n", column.origin);
        first_offsets += &format!("ld.param.u64 %stride, [words+{strides}];\n{advance}\n");
        offsets += &format!("ld.param.u64 %stride, [%axis+{}];\n{advance}\n", strides - parameter.extents());
    }
    let texts = [
        ("rank", &*parameter.rank.to_string()),
        ("first_extent", &parameter.extents().to_string()),
        ("first_division", templates::DIVIDE),
        ("first_offsets", &first_offsets),
        ("extents", &parameter.extents().to_string()),
        ("division", templates::DIVIDE),
        ("offsets", &offsets),
    ];
    fill(templates::STRIDED, &texts)
}
