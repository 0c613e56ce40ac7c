//! The memory in which rows keep their long arrays. Each thread of a launch has its own part, so it bounds the grid.

use std::sync::Mutex;

use cudarc::driver::result;
use cudarc::driver::sys::CUstream;

use super::Gpu;
use super::context::{Context, lock};
use super::staging::{DeviceMemory, wait};
use crate::Error;
use crate::kernel::{BLOCK_THREADS, Kernel};

/// The share of a GPU's memory that is taken at most, and of what is free.
const OF_TOTAL: usize = 8;
const OF_FREE: usize = 2;

/// A device keeps one for its later calls, whose launches take turns with it.
#[derive(Default)]
pub(super) struct RowMemory(Mutex<DeviceMemory>);

impl RowMemory {
    /// The most blocks that a launch of this kernel may have, if it needs memory. The context must be current.
    pub fn most_blocks(&self, context: &Context, kernel: &Kernel) -> Result<Option<usize>, Error> {
        if kernel.memory == 0 {
            return Ok(None);
        }
        let held = lock(&self.0).bytes;
        let (free, total) = context.check(result::mem_get_info(), "asking for the free memory")?;
        let budget = (total / OF_TOTAL).min((held + free) / OF_FREE).max(held);
        Ok(Some((budget / kernel.memory / BLOCK_THREADS as usize).max(1)))
    }

    /// Calls `launch` with the address of memory for the first `threads` of a grid, and waits for its `stream`.
    pub fn lend(
        &self,
        context: &Context,
        kernel: &Kernel,
        threads: usize,
        stream: CUstream,
        launch: impl FnOnce(u64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        const WARP: usize = 32;
        let mut memory = lock(&self.0);
        memory.reserve(context, threads.next_multiple_of(WARP).saturating_mul(kernel.memory))?;
        launch(memory.address)?;
        wait(context, stream)
    }
}

impl Drop for Gpu {
    /// The rows' memory is freed next, which needs the context on this thread.
    fn drop(&mut self) {
        if lock(&self.row_memory.0).bytes > 0 {
            let _ = self.context.enter();
        }
    }
}
