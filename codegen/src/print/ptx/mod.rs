//! Printing PTX, which a driver compiles without NVRTC.
//!
//! An entry holds its whole row, with no calls: whether a function is inlined would be up to each driver.

mod block;
mod groups;
mod instructions;
mod row;
mod words;

use rowjet_templates::ptx as templates;

use super::gpu::{self, Code, Entry};
use crate::kernel::{Kernel, Service};
use rowjet_templates::fill;
use words::{Column, Words};

/// Kernels with all their entries, as one module. One that has no PTX is a comment that says why.
pub fn file(kernels: &[&Kernel]) -> String {
    let sources = |kernel: &&Kernel| match kernel.obstacle(Service::Ptx) {
        Some(reason) => vec![format!("// {} has no PTX: {reason}.\n", kernel.symbol)],
        None => entries(kernel).into_iter().map(|(_, source)| source).collect(),
    };
    let entries = kernels.iter().flat_map(sources);
    header(kernels) + &entries.collect::<Vec<_>>().join("\n")
}

/// One kernel, for the driver to compile an entry at a time.
pub fn code(kernel: &Kernel) -> Code {
    Code { common: header(&[kernel]), entries: entries(kernel), grid: None, staged_record_bytes: 0 }
}

fn header(kernels: &[&Kernel]) -> String {
    let mut tables = String::new();
    if let Some(library) = kernels.first().map(|kernel| &kernel.library) {
        for number in library.needs(kernels.iter().map(|kernel| &kernel.staged.row)).tables {
            let numbers = &library.tables[number as usize].numbers;
            let (size, len, bits) = (numbers[0].ty().size(), numbers.len(), gpu::table_bits(numbers));
            tables += &format!(".global .align {size} .b{} rj_table_{number}[{len}] = {{\n{bits}\n}};\n\n", 8 * size);
        }
    }
    let (version, target) = oldest_isa(kernels);
    fill(templates::FILE, &[("version", version), ("target", target), ("tables", &tables)])
}

/// The oldest PTX version and target that have everything these kernels use.
fn oldest_isa(kernels: &[&Kernel]) -> (&'static str, &'static str) {
    const CLASSIC_PARAMETER_BYTES: usize = 4096;
    if kernels.iter().any(|kernel| Words::new(kernel, false).bytes(true) > CLASSIC_PARAMETER_BYTES) {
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
    for job in kinds.chunk_by(|a, b| a.counts == b.counts) {
        let words = Words::new(kernel, job[0].counts);
        // Once a row is located, its code is the same in every layout.
        let single = row::single(&words);
        entries.extend(job.iter().map(|&kind| (kind, entry(&words, kind, &single))));
    }
    entries
}

fn entry(words: &Words, kind: Entry, single: &str) -> String {
    let lanes = gpu::lanes(words.kernel, kind.strided);
    let mut rows = format!("{single}add.u64 %row, %row, 1;");
    if lanes > 1 {
        rows = fill(templates::GROUP, &[("group", &groups::group(words, lanes, kind.strided)), ("single", &rows)]);
    }
    let texts = [
        ("symbol", &*kind.symbol(words.kernel)),
        ("bytes", &words.bytes(kind.strided).to_string()),
        ("operands", &words.columns.len().max(1).to_string()),
        ("lanes", &lanes.to_string()),
        ("locate", &if kind.strided { locate_strided(words) } else { locate_contiguous(words) }),
        ("rows", &rows),
        ("finish", if kind.counts { templates::COUNT } else { "" }),
    ];
    fill(templates::ENTRY, &texts)
}

fn locate_contiguous(words: &Words) -> String {
    let locate = |column: &Column| {
        let (at, size) = (column.at(), column.field.ty.size());
        format!("ld.param.u64 {at}, [words+{}];\nmad.lo.u64 {at}, %row, {size}, {at};\n", column.origin)
    };
    words.columns.iter().map(locate).collect::<String>() + "sub.u64 %room, %rows, %row;"
}

fn locate_strided(words: &Words) -> String {
    let (mut first_offsets, mut offsets) = (String::new(), String::new());
    for column in &words.columns {
        let (at, strides) = (column.at(), words.strides(column));
        let advance = format!("mad.lo.u64 {at}, %index, %stride, {at};");
        first_offsets += &format!("ld.param.u64 {at}, [words+{}];\n", column.origin);
        first_offsets += &format!("ld.param.u64 %stride, [words+{strides}];\n{advance}\n");
        offsets += &format!("ld.param.u64 %stride, [%axis+{}];\n{advance}\n", strides - words.extents());
    }
    let texts = [
        ("rank", &*words.rank.to_string()),
        ("first_extent", &words.extents().to_string()),
        ("first_division", templates::DIVIDE),
        ("first_offsets", &first_offsets),
        ("extents", &words.extents().to_string()),
        ("division", templates::DIVIDE),
        ("offsets", &offsets),
    ];
    fill(templates::STRIDED, &texts)
}
