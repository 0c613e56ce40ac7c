//! Which of a kernel's CPU code a call runs, and on how many threads at most, so that its memory stays bounded.

use crate::base::{CpuPath, Error, Settings};
use crate::kernel::{Allowance, Capacities, Kernel, Runner, TileLoop};

/// A thread with no more rows than this is done sooner if it takes them one at a time, and not as one padded tile.
const FEW_ROWS: usize = 2;

/// What a job or a pass asks of the CPU.
pub(crate) struct Demand<'a> {
    pub kernel: &'static Kernel,
    pub rows: usize,
    /// The columns of the block, or 1 if the batch is not a block.
    pub width: usize,
    /// The threads that it has enough work for.
    pub threads: usize,
    /// A guess at the need of each extent, or nothing.
    pub expected_needs: &'a [usize],
    /// The bytes that a row takes in a thread's buffers.
    pub row_bytes: usize,
    /// The bytes that a thread takes for its partial results.
    pub thread_bytes: usize,
}

/// What the threads of one call share.
pub(crate) struct Setup {
    kernel: &'static Kernel,
    pub path: CpuPath,
    code: TileLoop,
    /// The most threads to use.
    pub threads: usize,
    capacities: Capacities,
    allowance: Allowance,
}

impl Setup {
    pub fn new(demand: &Demand<'_>, settings: &Settings) -> Result<Self, Error> {
        let kernel = demand.kernel;
        let capacities = Capacities::first(kernel, demand.expected_needs, settings.scratch_limit)?;
        let allowance = Allowance::new(settings.scratch_limit);
        let row_bytes = capacities.row_bytes().saturating_add(demand.row_bytes);

        let lanes = kernel.cpu.lanes;
        let splits_a_tile = kernel.tiles_keep_to_a_row && !demand.width.is_multiple_of(lanes);
        let has_few_rows = demand.rows <= FEW_ROWS * demand.threads;
        let wants_one_lane = splits_a_tile || has_few_rows || !allowance.suits_a_tile(lanes, row_bytes);
        let code = kernel.cpu_one_lane.as_ref().filter(|_| wants_one_lane).unwrap_or(&kernel.cpu);

        let thread_bytes = row_bytes.saturating_mul(code.lanes).saturating_add(demand.thread_bytes);
        let threads = (settings.scratch_limit / thread_bytes.max(1)).clamp(1, demand.threads);
        let path = settings.cpu_path;
        let code = TileLoop { function: code.for_path(path), lanes: code.lanes };
        Ok(Self { kernel, path, code, threads, capacities, allowance })
    }

    /// The rows in a tile. A thread may come to use fewer, but never more.
    pub fn lanes(&self) -> usize {
        self.code.lanes
    }

    /// Takes one thread's scratch memory.
    pub fn runner(&self) -> Result<Runner<'_>, Error> {
        let one_lane = self.kernel.cpu_one_lane.map(|code| code.for_path(self.path));
        Runner::new(self.kernel, self.code, one_lane, self.capacities.clone(), &self.allowance)
    }
}
