//! Pinned buffers and streams through which host data reaches the GPU, a few chunks in flight at a time.

use std::ffi::c_void;

use cudarc::driver::result::{self, stream::StreamKind};
use cudarc::driver::sys::{self, CUstream};

use super::context::{Context, lock};
use super::tables::TableMemory;
use crate::reduce::Tree;
use crate::{Error, threads};

/// One being packed or unpacked, and two for the bus and the kernel to work on meanwhile.
const SLOTS: usize = 3;

pub(super) type Slots = [Slot; SLOTS];

/// A buffer larger than this, made for one unusual call, is not kept for the next.
pub(super) const KEPT_BYTES: usize = 128 << 20;

/// What one call needs besides its operands. It is kept for later calls, since pinning memory is slow.
#[derive(Default)]
pub(super) struct Staging {
    pub slots: Slots,
    /// Host tables, for the length of a call.
    pub tables: TableMemory,
    /// The kernel's parameter.
    pub words: Vec<u64>,
    /// Where the results of a reduction's bands are merged.
    pub tree: Tree,
}

/// The resources of one chunk in flight.
#[derive(Default)]
pub(super) struct Slot {
    stream: OwnedStream,
    pub host: PinnedMemory,
    pub device: DeviceMemory,
    pub host_status: PinnedMemory,
    pub device_status: DeviceMemory,
    /// The count in the device's status, if it is known and no refusal is there; then it need not be reset.
    pub count: Option<u64>,
    /// The count that the launch in flight is adding to.
    pub count_before: u64,
    pub scratch: Scratch,
}

impl Staging {
    /// Lends `work` staging that no other call is using. The context must be current.
    pub fn with<R>(context: &Context, work: impl FnOnce(&mut Self) -> Result<R, Error>) -> Result<R, Error> {
        let mut staging = Self::take(context);
        let result = work(&mut staging);
        staging.put_back(context);
        result
    }

    /// Staging that no call is using. The context must be current.
    pub fn take(context: &Context) -> Self {
        { lock(&context.idle).pop() }.unwrap_or_default()
    }

    /// Keeps it for a later call. Nothing in flight may be using it.
    pub fn put_back(self, context: &Context) {
        let [slot, ..] = &self.slots;
        if self.tables.device.bytes.max(slot.host.bytes).max(slot.scratch.partials.bytes).max(self.tree.bytes())
            <= KEPT_BYTES
        {
            lock(&context.idle).push(self);
        }
    }
}

impl Slot {
    /// Makes room for a chunk on both sides.
    pub fn reserve(&mut self, context: &Context, bytes: usize) -> Result<(), Error> {
        self.device.reserve(context, bytes)?;
        self.host.reserve(context, bytes)
    }
}

/// Where the blocks of a reduction meet. Launches in one stream can share it, since each leaves the counters at zero.
#[derive(Default)]
pub(super) struct Scratch {
    partials: DeviceMemory,
    counters: DeviceMemory,
}

impl Scratch {
    /// Makes room for a launch in `stream`, the only one in which it may be in use.
    pub fn reserve(&mut self, context: &Context, bytes: usize, counters: usize, stream: CUstream) -> Result<(), Error> {
        if bytes <= self.partials.bytes && 4 * counters <= self.counters.bytes {
            return Ok(());
        }
        wait(context, stream)?;
        self.partials.reserve(context, bytes)?;
        let mut memory = std::mem::take(&mut self.counters);
        memory.reserve(context, 4 * counters)?;
        // SAFETY: this is the memory's own size, and nothing is using it.
        let cleared = unsafe { result::memset_d8_async(memory.address, 0, memory.bytes, stream) };
        context.check(cleared, "clearing the counters of a reduction").map(|()| self.counters = memory)
    }

    /// Of the partial results, and of the counters.
    pub fn addresses(&self) -> [u64; 2] {
        [self.partials.address, self.counters.address]
    }
}

/// Takes `count` chunks through the slots: `start` queues a chunk's work, and `finish` is called, in order, once that
/// is done. All of it follows the work already in `stream`, and none is still running on return, even with an error.
pub(super) fn pipeline(
    context: &Context,
    slots: &mut Slots,
    stream: CUstream,
    count: usize,
    mut start: impl FnMut(usize, &mut Slot, CUstream) -> Result<(), Error>,
    mut finish: impl FnMut(usize, &mut Slot) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut streams = [stream; SLOTS];
    if count > 1 {
        wait(context, stream)?;
        for (stream, slot) in streams.iter_mut().zip(slots.iter_mut()) {
            *stream = slot.stream.get(context)?;
        }
    }
    let outcome = (0..count + SLOTS).try_for_each(|step| {
        let (slot, stream) = (&mut slots[step % SLOTS], streams[step % SLOTS]);
        if let Some(earlier) = step.checked_sub(SLOTS) {
            wait(context, stream)?;
            finish(earlier, slot)?;
        }
        if step < count { start(step, slot, stream) } else { Ok(()) }
    });
    if outcome.is_err() {
        streams.into_iter().for_each(|stream| drop(wait(context, stream)));
    }
    outcome
}

/// Blocks until a stream of the current context is empty.
pub(super) fn wait(context: &Context, stream: CUstream) -> Result<(), Error> {
    // SAFETY: every stream in this module's callers is borrowed from a live owner.
    context.check(unsafe { result::stream::synchronize(stream) }, "waiting for the GPU")
}

/// Shares the copying of `bytes` between threads. `copy` is given a way to find its piece of any length.
pub(super) fn in_pieces(
    context: &Context,
    threads: usize,
    bytes: usize,
    copy: impl Fn(Piece) + Sync,
) -> Result<(), Error> {
    let count = bytes.div_ceil(128 << 10);
    threads::share(threads, count, |tasks| tasks.for_each(|index| copy(Piece { index, count })));
    // A rayon worker that waited may have run another call meanwhile, on another GPU.
    context.enter()
}

/// One of some equal parts.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    index: usize,
    count: usize,
}

impl Piece {
    pub fn of(self, len: usize) -> std::ops::Range<usize> {
        let size = len.div_ceil(self.count).next_multiple_of(64);
        len.min(self.index * size)..len.min((self.index + 1) * size)
    }
}

/// Page-locked host memory. It is not write-combined, which would make it slow to read.
pub(super) struct PinnedMemory {
    address: *mut c_void,
    bytes: usize,
}

// SAFETY: it owns its memory, and hands out only raw pointers.
unsafe impl Send for PinnedMemory {}
// SAFETY: as above.
unsafe impl Sync for PinnedMemory {}

impl PinnedMemory {
    /// Makes room for `bytes`, losing the contents if it has to grow.
    pub fn reserve(&mut self, context: &Context, bytes: usize) -> Result<(), Error> {
        if bytes > self.bytes {
            *self = Self::default();
            let bytes = capacity(bytes);
            // SAFETY: the memory is only ever read after it has been written.
            let address = match context.check(unsafe { result::malloc_host(bytes, 0) }, "pinning host memory") {
                Err(Error::GpuOutOfMemory { .. }) => Err(Error::HostOutOfMemory { bytes }),
                other => other,
            }?;
            *self = Self { address, bytes };
        }
        Ok(())
    }

    pub fn at(&self, offset: usize) -> *mut u8 {
        self.address.cast::<u8>().wrapping_add(offset)
    }

    /// Queues a copy of these bytes to the GPU at `to`.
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

#[derive(Default)]
pub(super) struct DeviceMemory {
    pub address: u64,
    pub bytes: usize,
}

impl DeviceMemory {
    /// Makes room for `bytes`, losing the contents if it has to grow.
    pub fn reserve(&mut self, context: &Context, bytes: usize) -> Result<(), Error> {
        if bytes > self.bytes {
            *self = Self::default();
            let bytes = capacity(bytes);
            // SAFETY: the memory is only ever read after it has been written.
            let allocate = || unsafe { result::malloc_sync(bytes) };
            // The memory of dropped arrays goes back to the driver only when something waits for the GPU.
            let address = allocate().or_else(|_| result::ctx::synchronize().and_then(|()| allocate()));
            *self =
                Self { address: context.check(address, format_args!("allocating {bytes} bytes of staging"))?, bytes };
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

/// Made on first use, and outside cudarc, which would start tracking events on all of the user's slices.
#[derive(Default)]
struct OwnedStream(Option<CUstream>);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for OwnedStream {}

impl OwnedStream {
    fn get(&mut self, context: &Context) -> Result<CUstream, Error> {
        let create = || context.check(result::stream::create(StreamKind::NonBlocking), "creating a stream");
        Ok(*self.0.insert(self.0.map_or_else(create, Ok)?))
    }
}

impl Drop for OwnedStream {
    fn drop(&mut self) {
        if let Some(stream) = self.0 {
            // SAFETY: it is ours, and idle.
            let _ = unsafe { result::stream::destroy(stream) };
        }
    }
}
