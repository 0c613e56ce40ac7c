//! What the conformance tests need to run a kernel without its typed interface. It is not a stable interface.

use rowjet_abi::Signature;
pub use rowjet_abi::{Access, Axes};

use crate::api::declarations::Declarations;
pub use crate::assemble::{Choices, Method};
use crate::base::diagnostic::Source;
use crate::base::error::Error;
use crate::base::number::Number;
use crate::base::signature::Argument;
use crate::kernel::{Kernel, Service};
pub use crate::lower::Storage;
use crate::print::{Target, cuda, gpu, ptx};
use crate::{interpret, pipeline};

/// A kernel's source in one GPU language, with the entry points that write its outputs.
#[derive(Debug)]
pub struct GpuCode {
    /// The text that precedes any entry point.
    pub common: String,
    /// The entry points for a contiguous batch and for a strided one. A block has neither.
    pub map: Option<[GpuEntry; 2]>,
    /// The entry point in which a whole warp takes each row.
    pub by_warps: Option<GpuEntry>,
    /// What the runtime makes the entry points of a block from.
    pub grid: Option<GridCode>,
    /// The shared memory in which a thread gathers its records.
    pub staged_record_bytes: usize,
}

/// One `__global__` function.
#[derive(Debug)]
pub struct GpuEntry {
    /// Its name.
    pub symbol: String,
    /// Its source.
    pub source: String,
    /// Consecutive rows that a thread takes at a time.
    pub rows_per_thread: usize,
}

/// The struct through which `grid.cu` calls the row function.
#[derive(Debug)]
pub struct GridCode {
    /// Its name.
    pub job: String,
    /// Rows that a thread takes at a time.
    pub steps: usize,
    /// Its source.
    pub source: String,
}

/// The kernels that a call runs, in order: the count and the fill of one that pushes records, and otherwise itself.
pub fn plan(kernel: &Kernel) -> &[Kernel] {
    kernel.printed()
}

/// Lends out the signature of one kernel of a [`plan`].
pub fn with_signature<T>(kernel: &Kernel, action: impl FnOnce(Signature<'_>) -> T) -> T {
    action(kernel.operands().signature())
}

/// What the names in the GPU code of one kernel of a [`plan`] start with.
pub fn symbol(kernel: &Kernel) -> &str {
    &kernel.symbol
}

/// One kernel of a [`plan`] in a GPU language, as generated Rust holds it; `None` if it is not printed for that target.
pub fn gpu_code(kernel: &Kernel, target: Target) -> Option<GpuCode> {
    let gpu::Code { common, entries, by_warps, grid, staged_record_bytes } = match target {
        Target::Cuda => cuda::code(kernel),
        Target::Ptx if kernel.supports(Service::Ptx) => ptx::code(kernel),
        _ => return None,
    };
    let described = |(entry, source): (gpu::Entry, String)| GpuEntry {
        symbol: entry.symbol(kernel),
        source,
        rows_per_thread: gpu::lanes(kernel, entry.strided),
    };
    let map: Vec<GpuEntry> = entries.into_iter().filter(|(entry, _)| !entry.counts).map(described).collect();
    let grid = grid.map(|gpu::Grid { job, steps, source }| GridCode { job, steps, source });
    let by_warps = by_warps.map(|gpu::WarpEntry { symbol, source }| GpuEntry { symbol, source, rows_per_thread: 1 });
    Some(GpuCode { common, map: map.try_into().ok(), by_warps, grid, staged_record_bytes })
}

/// Whether a kernel is printed as PTX.
pub fn has_ptx(kernel: &Kernel) -> bool {
    kernel.supports(Service::Ptx)
}

/// Which axes of the batch an argument varies over.
pub fn axes(argument: &Argument) -> Axes {
    argument.axes
}

/// What a kernel does with an argument.
pub fn access(argument: &Argument) -> Access {
    argument.access
}

/// Compiles declarations with their arrays stored in one way, whichever would be best.
pub fn parse_with(source: &str, storage: Storage) -> Result<Declarations, Error> {
    parse_choosing(source, Choices { storage: Some(storage), method: None })
}

/// Compiles declarations with some of the generator's choices made for it.
pub fn parse_choosing(source: &str, choices: Choices) -> Result<Declarations, Error> {
    let programs = pipeline::compile(vec![Source::new("a.rs".into(), source)], choices)?;
    Ok(Declarations { programs })
}

/// Adds every branch that would skip more work than it takes, however little that is.
pub fn branch_eagerly(declarations: &mut Declarations) {
    for kernel in declarations.programs.iter_mut().flat_map(|program| &mut program.kernels) {
        kernel.add_branches(&kernel.library.clone(), 0);
    }
}

/// How many steps the interpreter takes for one row of a kernel that has no extents.
pub fn steps_taken(kernel: &Kernel, arguments: &[&[Number]]) -> u64 {
    interpret::steps_taken(kernel, arguments)
}

/// The uniform words for these arguments, from the interpreter.
pub fn words(kernel: &Kernel, arguments: &[&[Number]]) -> Vec<u64> {
    interpret::words(kernel, arguments).into_iter().map(Number::to_bits).collect()
}

/// The bytes in which a row keeps its long arrays.
pub fn memory(kernel: &Kernel) -> usize {
    kernel.staged.row.scratch_bytes()
}

/// The message of each check.
pub fn messages(kernel: &Kernel) -> &[String] {
    &kernel.shared.messages
}
