//! The memory in which rows keep their long arrays. Each thread of a launch has its own part, so it bounds the grid.

use std::sync::Mutex;

use cudarc::driver::result;
use cudarc::driver::sys::CUstream;
use rowjet_abi::WARP_THREADS;

use super::DeviceMemory;
use crate::base::Error;
use crate::cuda::driver::{Context, lock};

/// At most one part in this many is taken, of a GPU's memory and of what is free.
const PARTS_OF_TOTAL: usize = 8;
const PARTS_OF_FREE: usize = 2;

/// A device keeps one for its later calls, whose launches take turns with it.
#[derive(Default)]
pub(crate) struct ScratchMemory(Mutex<DeviceMemory>);

impl ScratchMemory {
    pub fn is_allocated(&self) -> bool {
        lock(&self.0).bytes > 0
    }

    /// The most thread blocks of this size that there is room for, and at least one. The context must be current.
    pub fn most_blocks(&self, context: &Context, thread_bytes: usize, block_threads: usize) -> Result<usize, Error> {
        if thread_bytes == 0 {
            return Ok(usize::MAX);
        }
        let held = lock(&self.0).bytes;
        let (free, total) = context.check(result::mem_get_info(), "asking for the free memory")?;
        let budget = (total / PARTS_OF_TOTAL).min((held + free) / PARTS_OF_FREE).max(held);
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
