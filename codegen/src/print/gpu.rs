//! What the GPU languages share: which entry points a kernel has, and how many rows a thread takes.

use crate::kernel::Kernel;
use crate::number::Number;
use crate::signature::ArgumentKind;

/// A kernel's source in one language. A module is `common` followed by one entry's source.
pub struct Code {
    pub common: String,
    /// In the order of [`Entry::all`].
    pub entries: Vec<(Entry, String)>,
}

#[derive(Clone, Copy)]
pub struct Entry {
    /// Whether it counts true rows instead of storing them.
    pub counts: bool,
    pub strided: bool,
}

impl Entry {
    pub fn all(kernel: &Kernel) -> impl Iterator<Item = Entry> {
        let jobs: &[bool] = if kernel.is_countable() { &[false, true] } else { &[false] };
        jobs.iter().flat_map(|&counts| [false, true].map(|strided| Entry { counts, strided }))
    }

    /// Such as `map_contiguous`.
    pub fn name(self) -> String {
        format!("{}_{}", if self.counts { "count" } else { "map" }, if self.strided { "strided" } else { "contiguous" })
    }

    pub fn symbol(self, kernel: &Kernel) -> String {
        format!("{}_{}", kernel.symbol, self.name())
    }
}

/// Consecutive rows for one thread. A light kernel is bound by memory, and wants 16-byte accesses to its widest column.
///
/// A strided entry takes two such accesses, as far as registers allow: it must hide the time to locate a group, and
/// with a broadcast operand it has fewer loads in flight.
pub fn lanes(kernel: &Kernel, strided: bool) -> usize {
    const LIGHT: u64 = 64;
    let inputs = kernel.arguments_of(ArgumentKind::Row).map(|(_, field)| field);
    let fields: Vec<_> = inputs.chain(kernel.outputs.iter().map(|output| &output.field)).collect();
    let light = kernel.library.cost(&kernel.staged.row) <= LIGHT && fields.iter().all(|field| field.dims.is_empty());
    let lanes = if light { 16 / fields.iter().map(|field| field.ty.size()).max().unwrap_or(16) } else { 1 };
    if strided && matches!(lanes, 2 | 4) { 2 * lanes } else { lanes }
}

/// The initialiser of a constant table, without its braces. It holds bits, which any number can be written as.
pub fn table_bits(numbers: &[Number]) -> String {
    let bits: Vec<String> = numbers.iter().map(|number| format!("{:#x}", number.to_bits())).collect();
    bits.chunks(5).map(|line| format!("    {}", line.join(", "))).collect::<Vec<_>>().join(",\n")
}
