//! What the GPU languages share: which entry points a kernel has, and how many rows a thread takes.

use crate::base::number::Number;
use crate::base::signature::{ArgumentKind, Axes};
use crate::kernel::Kernel;

/// The cost up to which a kernel is bound by memory.
const LIGHT: u64 = 64;

pub use rowjet_abi::WARP_THREADS as WARP;

/// A kernel's source in one language. A module is `common` followed by the source of one entry point.
pub struct Code {
    pub common: String,
    /// In the order of [`Entry::all`].
    pub entries: Vec<(Entry, String)>,
    pub by_warps: Option<WarpEntry>,
    pub grid: Option<Grid>,
    /// The shared memory in which a thread gathers its records.
    pub staged_record_bytes: usize,
}

/// The entry point in which a whole warp takes each row.
pub struct WarpEntry {
    pub symbol: String,
    /// With the row function and the job that it needs.
    pub source: String,
}

/// What the runtime makes a kernel's grid entry points from. They reduce any kernel, and run a block.
pub struct Grid {
    /// The name of the struct in `source`.
    pub job: String,
    pub steps: usize,
    pub source: String,
}

/// An entry point that takes a flat batch of rows.
#[derive(Clone, Copy)]
pub struct Entry {
    /// Whether it counts true rows instead of storing them.
    pub counts: bool,
    pub strided: bool,
}

impl Entry {
    /// A block program has none: the grid entry points run it.
    pub fn all(kernel: &Kernel) -> impl Iterator<Item = Entry> {
        let counts: &[bool] = match (kernel.is_block(), kernel.is_countable()) {
            (true, _) => &[],
            (false, true) => &[false, true],
            (false, false) => &[false],
        };
        counts.iter().flat_map(|&counts| [false, true].map(|strided| Entry { counts, strided }))
    }

    /// Such as `map_contiguous`.
    pub fn name(self) -> String {
        format!("{}_{}", if self.counts { "count" } else { "map" }, if self.strided { "strided" } else { "contiguous" })
    }

    pub fn symbol(self, kernel: &Kernel) -> String {
        format!("{}_{}", kernel.symbol, self.name())
    }
}

/// Whether any output is given one number at a time.
pub fn has_streams(kernel: &Kernel) -> bool {
    kernel.outputs.iter().any(|output| output.streaming.is_some())
}

/// Consecutive rows for one thread. A light kernel is bound by memory, and wants the widest access to its widest column.
///
/// A strided entry point takes two such accesses, as far as registers allow: it must hide the time to locate a group of
/// rows, and with a broadcast operand it has fewer loads in flight.
pub fn lanes(kernel: &Kernel, strided: bool) -> usize {
    const WIDEST_ACCESS: usize = 16;
    let inputs = kernel.arguments_of(ArgumentKind::Row).map(|(_, field)| field);
    let fields: Vec<_> = inputs.chain(kernel.outputs.iter().map(|output| &output.field)).collect();
    let is_light = kernel.records.is_empty()
        && kernel.arguments_of(ArgumentKind::Slice).next().is_none()
        && !kernel.has_memory()
        && !has_streams(kernel)
        && kernel.library.cost(&kernel.staged.row) <= LIGHT
        && fields.iter().all(|field| field.dims.is_empty());
    let widest_field = fields.iter().map(|field| field.ty.size()).max().unwrap_or(WIDEST_ACCESS);
    let lanes = if is_light { WIDEST_ACCESS / widest_field } else { 1 };
    if strided && matches!(lanes, 2 | 4 | 8) { 2 * lanes } else { lanes }
}

/// Elements that a thread of a grid entry point takes at a time, a power of two.
///
/// A light kernel needs enough loads in flight to fill the bus, as far as registers allow. A kernel with a loop could not
/// overlap its elements anyway.
pub fn steps(kernel: &Kernel) -> usize {
    const BYTES_IN_FLIGHT: usize = 64;
    const MOST_STEPS: usize = 8;
    let row = &kernel.staged.row;
    let inputs = || kernel.arguments_of(ArgumentKind::Row);
    let is_heavy = row.has_loops() || kernel.has_memory() || has_streams(kernel) || kernel.library.cost(row) > LIGHT;
    if is_heavy || inputs().any(|(_, field)| !field.dims.is_empty()) {
        return 1;
    }
    let bytes_along = |axes| -> usize {
        let along = inputs().filter(|&(position, _)| kernel.arguments[position].axes == axes);
        along.map(|(_, field)| field.ty.size()).sum()
    };
    let results = kernel.outputs.iter().filter(|output| output.updates.is_none());
    let result_bytes = results.map(|output| output.field.count() * output.field.ty.size()).sum();
    let element_bytes = bytes_along(Axes::All).max(bytes_along(Axes::Rows)).max(result_bytes).max(1);
    1 << (BYTES_IN_FLIGHT / element_bytes).clamp(1, MOST_STEPS).ilog2()
}

/// How a thread stages one field of its records in shared memory, in bytes. All are 0 if it does not.
#[derive(Clone, Copy, Default)]
pub struct Staging {
    /// What it sends at a time, and the ring that holds a record and the unsent part of a line.
    pub line: usize,
    pub ring: usize,
    /// What it takes with its padding, and what the fields before it take.
    pub bytes: usize,
    pub before: usize,
}

/// The staging of each field. Longer lines suit the memory better, but leave room for fewer threads.
pub fn staging(kernel: &Kernel) -> Vec<Staging> {
    // 96 KiB for a block, which every GPU with TMA allows.
    const THREAD_BYTES: usize = 384;
    let with_line = |line: usize| {
        let field = |before: &mut usize, size: usize| {
            // A block of derivatives may have no entries.
            if size == 0 {
                return Some(Staging::default());
            }
            let unsent = line - line.min(1 << size.trailing_zeros());
            let ring = (size + unsent).next_power_of_two();
            let staging = Staging { line, ring, bytes: ring + 16, before: *before };
            *before += staging.bytes;
            (*before <= THREAD_BYTES).then_some(staging)
        };
        let fields: Vec<Staging> = kernel.records.iter().map(|it| it.count() * it.ty.size()).scan(0, field).collect();
        (fields.len() == kernel.records.len()).then_some(fields)
    };
    [128, 64, 32, 16].into_iter().find_map(with_line).unwrap_or_else(|| vec![Staging::default(); kernel.records.len()])
}

/// The initialiser of a constant table, without its braces. It holds bits, which any number can be written as.
pub fn table_bits(numbers: &[Number]) -> String {
    let bits: Vec<String> = numbers.iter().map(|number| format!("{:#x}", number.to_bits())).collect();
    bits.chunks(5).map(|line| format!("    {}", line.join(", "))).collect::<Vec<_>>().join(",\n")
}
