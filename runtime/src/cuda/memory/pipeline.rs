//! Keeping a few chunks in flight, so that packing, copying and computing overlap.

use std::ops::Range;

use cudarc::driver::result::{self, stream::StreamKind};
use cudarc::driver::sys::CUstream;

use super::{SLOTS, Slot, Slots};
use crate::base::{Error, threads};
use crate::cuda::driver::Context;

/// The bytes that one thread copies at a time.
const PIECE_BYTES: usize = 128 << 10;

/// Takes `count` chunks through the slots: `start` queues a chunk's work, and `finish` is called, in order, once that
/// is done. All of it follows the work already in `stream`, and none is still running on return, even with an error.
pub(crate) fn pipeline(
    context: &Context,
    slots: &mut Slots,
    stream: CUstream,
    count: usize,
    mut start: impl FnMut(usize, &mut Slot, CUstream) -> Result<(), Error>,
    mut finish: impl FnMut(usize, &mut Slot) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut streams = [stream; SLOTS];
    if count > 1 {
        context.wait(stream)?;
        for (stream, slot) in streams.iter_mut().zip(slots.iter_mut()) {
            *stream = slot.stream.get(context)?;
        }
    }
    let outcome = (0..count + SLOTS).try_for_each(|step| {
        let slot = &mut slots[step % SLOTS];
        let stream = streams[step % SLOTS];
        if let Some(earlier) = step.checked_sub(SLOTS) {
            context.wait(stream)?;
            finish(earlier, slot)?;
        }
        if step < count { start(step, slot, stream) } else { Ok(()) }
    });
    if outcome.is_err() {
        streams.into_iter().for_each(|stream| drop(context.wait(stream)));
    }
    outcome
}

/// Shares the copying of `bytes` between threads. `copy` is given a way to find its piece of any length.
pub(crate) fn in_pieces(
    context: &Context,
    threads: usize,
    bytes: usize,
    copy: impl Fn(Piece) + Sync,
) -> Result<(), Error> {
    let count = bytes.div_ceil(PIECE_BYTES);
    threads::share(threads, count, |tasks| tasks.for_each(|index| copy(Piece { index, count })));
    // A rayon worker that waited may have run another call meanwhile, on another GPU.
    context.enter()
}

/// One of some equal parts.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    index: usize,
    count: usize,
}

impl Piece {
    pub fn of(self, len: usize) -> Range<usize> {
        let size = len.div_ceil(self.count).next_multiple_of(64);
        len.min(self.index * size)..len.min((self.index + 1) * size)
    }
}

/// A slot's own stream. It is made on first use, and outside cudarc, which would start tracking events on all of the user's slices.
#[derive(Default)]
pub(super) struct OwnedStream(Option<CUstream>);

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
