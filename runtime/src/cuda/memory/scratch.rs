//! The memory in which rows keep their long arrays. Each thread of a launch has its own part, so it bounds the grid.

use std::sync::Mutex;

use cudarc::driver::sys::CUstream;

use super::{DeviceMemory, History};
use crate::base::Error;
use crate::cuda::driver::{Context, MemorySizes, lock};

/// Scratch memory takes at most an eighth of a GPU's memory, so that a call leaves most of it to the user's arrays.
const TOTAL_MEMORY_DIVISOR: usize = 8;

/// It also takes at most half of the memory that is free.
const FREE_MEMORY_DIVISOR: usize = 2;

/// `CU_STREAM_PER_THREAD`, the one handle that stands for a different stream on each thread.
const PER_THREAD_STREAM: usize = 2;

/// A device's scratch memory. It is kept for later calls, whose launches take turns with it.
#[derive(Default)]
pub(crate) struct ScratchMemory {
    state: Mutex<State>,
    pub history: History,
}

#[derive(Default)]
struct State {
    memory: DeviceMemory,
    /// Whether a launch in the device's own stream may still be using it.
    is_in_flight: bool,
}

impl ScratchMemory {
    /// How many of the `wanted` bytes a launch should take. The context must be current.
    pub fn allowance(&self, context: &Context, wanted: usize) -> Result<usize, Error> {
        let held = lock(&self.state).memory.bytes;
        if wanted <= held {
            return Ok(wanted);
        }
        let MemorySizes { free, total } = context.memory()?;
        let allowed = (total / TOTAL_MEMORY_DIVISOR).min((held + free) / FREE_MEMORY_DIVISOR);
        Ok(allowed.clamp(held, wanted))
    }

    /// Calls `launch` with the address of so many bytes, for launches in `stream`.
    ///
    /// Those in the device's `own_stream` take turns by its order. Any others are waited for.
    pub fn lend(
        &self,
        context: &Context,
        bytes: usize,
        stream: CUstream,
        own_stream: CUstream,
        launch: impl FnOnce(u64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let state = &mut *lock(&self.state);
        let is_ordered = stream == own_stream && stream.addr() != PER_THREAD_STREAM;
        if state.is_in_flight && (!is_ordered || bytes > state.memory.bytes) {
            context.wait(own_stream)?;
        }
        state.is_in_flight = is_ordered;
        state.memory.reserve(context, bytes)?;
        let launched = launch(state.memory.address);
        if is_ordered { launched } else { launched.and(context.wait(stream)) }
    }
}
