//! The memory in which rows keep their long arrays. Each thread of a launch has its own part, so it bounds the grid.

use std::sync::Mutex;

use cudarc::driver::result;
use cudarc::driver::sys::CUstream;
use rowjet_abi::WARP_THREADS;

use super::DeviceMemory;
use crate::base::Error;
use crate::cuda::driver::{Context, lock};

/// Scratch memory takes at most an eighth of a GPU's memory, so that a call leaves most of it to the user's arrays.
const TOTAL_MEMORY_DIVISOR: usize = 8;

/// It also takes at most half of the memory that is free.
const FREE_MEMORY_DIVISOR: usize = 2;

/// A device's scratch memory. It is kept for later calls, whose launches take turns with it.
#[derive(Default)]
pub(crate) struct ScratchMemory(Mutex<DeviceMemory>);

impl ScratchMemory {
    pub fn is_allocated(&self) -> bool {
        lock(&self.0).bytes > 0
    }

    /// The most thread blocks of this size that there is memory for, and at least one. The context must be current.
    pub fn most_blocks(&self, context: &Context, thread_bytes: usize, block_threads: usize) -> Result<usize, Error> {
        if thread_bytes == 0 {
            return Ok(usize::MAX);
        }
        let held = lock(&self.0).bytes;
        let (free, total) = context.check(result::mem_get_info(), "asking for the free memory")?;
        let allowed = (total / TOTAL_MEMORY_DIVISOR).min((held + free) / FREE_MEMORY_DIVISOR);
        let budget = allowed.max(held);
        Ok((budget / thread_bytes / block_threads).max(1))
    }

    /// Calls `launch` with the address of memory for the first `threads` of a grid, and waits for its `stream`.
    pub fn lend(
        &self,
        context: &Context,
        thread_bytes: usize,
        threads: usize,
        stream: CUstream,
        launch: impl FnOnce(u64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut memory = lock(&self.0);
        memory.reserve(context, threads.next_multiple_of(WARP_THREADS).saturating_mul(thread_bytes))?;
        launch(memory.address)?;
        context.wait(stream)
    }
}
