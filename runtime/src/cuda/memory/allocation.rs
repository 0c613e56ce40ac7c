//! Allocations that grow on demand, in pinned host memory and on the GPU.

use std::ffi::c_void;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUstream};

use crate::base::Error;
use crate::cuda::driver::Context;

/// An allocation larger than this, made for one unusual call, is not kept for the next.
pub(crate) const KEPT_BYTES: usize = 128 << 20;

/// The same for what a chunk's launches leave for each other. A wide pass has a megabyte of that for each leaf, and the GPU
/// idles between its chunks.
pub(crate) const KEPT_INTERMEDIATE_BYTES: usize = 1 << 30;

/// Page-locked host memory. It is not write-combined, which would make it slow to read.
pub(crate) struct PinnedMemory {
    address: *mut c_void,
    pub bytes: usize,
}

// SAFETY: it owns its memory, and hands out only raw pointers.
unsafe impl Send for PinnedMemory {}
// SAFETY: as above.
unsafe impl Sync for PinnedMemory {}

impl PinnedMemory {
    /// Makes it hold at least `bytes`. The contents are lost if it has to grow.
    pub fn reserve(&mut self, context: &Context, bytes: usize) -> Result<(), Error> {
        if bytes > self.bytes {
            // The old memory is freed first, so that the two never have to fit together.
            *self = Self::default();
            let bytes = capacity(bytes);
            // SAFETY: the memory is only ever read after it has been written.
            let allocated = unsafe { result::malloc_host(bytes, 0) };
            let address = context.check(allocated, "pinning host memory").map_err(|error| match error {
                Error::GpuOutOfMemory { .. } => Error::HostOutOfMemory { bytes },
                other => other,
            })?;
            *self = Self { address, bytes };
        }
        Ok(())
    }

    /// The address of the byte at this offset.
    pub fn at(&self, offset: usize) -> *mut u8 {
        self.address.cast::<u8>().wrapping_add(offset)
    }

    /// Queues a copy of the first `bytes` to the GPU at `to`.
    ///
    /// # Safety
    ///
    /// Both ranges must be valid, and be left alone until the stream has been waited for.
    pub unsafe fn send(&self, context: &Context, bytes: usize, to: u64, stream: CUstream) -> Result<(), Error> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: as the caller promises.
        let status = unsafe { sys::cuMemcpyHtoDAsync_v2(to, self.address, bytes, stream) };
        context.check(status.result(), "copying to the GPU")
    }

    /// Queues a copy from the GPU at `from` to this range of bytes.
    ///
    /// # Safety
    ///
    /// As for [`send`](Self::send).
    pub unsafe fn receive(
        &self,
        context: &Context,
        range: std::ops::Range<usize>,
        from: u64,
        stream: CUstream,
    ) -> Result<(), Error> {
        if range.is_empty() {
            return Ok(());
        }
        // SAFETY: as the caller promises.
        let status = unsafe { sys::cuMemcpyDtoHAsync_v2(self.at(range.start).cast(), from, range.len(), stream) };
        context.check(status.result(), "copying from the GPU")
    }
}

impl Default for PinnedMemory {
    fn default() -> Self {
        Self { address: std::ptr::null_mut(), bytes: 0 }
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        if self.bytes > 0 {
            // SAFETY: no copy outlasts the pipeline that queued it.
            let _ = unsafe { result::free_host(self.address) };
        }
    }
}

/// Memory on the GPU that belongs to no array.
#[derive(Default)]
pub(crate) struct DeviceMemory {
    pub address: u64,
    pub bytes: usize,
}

impl DeviceMemory {
    /// Makes it hold at least `bytes`. The contents are lost if it has to grow.
    pub fn reserve(&mut self, context: &Context, bytes: usize) -> Result<(), Error> {
        if bytes > self.bytes {
            // The old memory is freed first, so that the two never have to fit together.
            *self = Self::default();
            let bytes = capacity(bytes);
            // SAFETY: the memory is only ever read after it has been written.
            let allocate = || unsafe { result::malloc_sync(bytes) };
            // The memory of dropped arrays goes back to the driver only when something waits for the GPU.
            let allocated = allocate().or_else(|_| result::ctx::synchronize().and_then(|()| allocate()));
            let address = context.check(allocated, format_args!("allocating {bytes} bytes of staging"))?;
            *self = Self { address, bytes };
        }
        Ok(())
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        if self.bytes > 0 {
            // SAFETY: no copy or kernel outlasts the pipeline or queue that it was started in.
            let _ = unsafe { result::free_sync(self.address) };
        }
    }
}

/// Rounds up, so that a run of growing batches reallocates only a few times.
fn capacity(bytes: usize) -> usize {
    if bytes <= KEPT_BYTES { bytes.next_power_of_two() } else { bytes }
}
