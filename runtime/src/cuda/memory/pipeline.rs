//! Keeping a few chunks in flight, so that packing, copying and computing overlap.

use std::ops::Range;

use cudarc::driver::result::{self, stream::StreamKind};
use cudarc::driver::sys::CUstream;

use super::{SLOTS, Slot, Slots};
use crate::base::{Error, cancel, threads};
use crate::cuda::driver::Context;

/// The bytes that one thread copies at a time.
const PIECE_BYTES: usize = 128 << 10;

/// A piece is a multiple of this many elements, so that two threads seldom write to one cache line.
const PIECE_ALIGNMENT: usize = 64;

/// Runs `count` chunks, each in the next of the staging slots, which are reused in turn.
///
/// `start` queues a chunk's work in the stream that it is given. `finish` is called once that work is done, in the order
/// of the chunks. All of it follows the work already in `stream`, and none is still running on return, even with an error.
pub(crate) fn pipeline<E: From<Error>>(
    context: &Context,
    slots: &mut Slots,
    stream: CUstream,
    count: usize,
    mut start: impl FnMut(usize, &mut Slot, CUstream) -> Result<(), Error>,
    mut finish: impl FnMut(usize, &mut Slot) -> Result<(), E>,
) -> Result<(), E> {
    // One chunk runs in the caller's stream. Several each take their slot's stream, so that they can overlap.
    let mut streams = [stream; SLOTS];
    if count > 1 {
        context.wait(stream)?;
        for (stream, slot) in streams.iter_mut().zip(slots.iter_mut()) {
            *stream = slot.stream.get(context)?;
        }
    }
    // Each step finishes the chunk that last used its slot, if any, and then starts the next chunk, if any.
    let outcome = (0..count + SLOTS).try_for_each(|step| {
        let slot = &mut slots[step % SLOTS];
        let stream = streams[step % SLOTS];
        if let Some(earlier) = step.checked_sub(SLOTS) {
            context.wait(stream)?;
            finish(earlier, slot)?;
        }
        if step < count {
            cancel::check()?;
            start(step, slot, stream)?;
        }
        Ok(())
    });
    if outcome.is_err() {
        for stream in streams {
            // The first error is the one to report.
            let _ = context.wait(stream);
        }
    }
    outcome
}

/// Shares the copying of `bytes` between threads, by calling `copy` once for each [`Piece`].
pub(crate) fn in_pieces(threads: usize, bytes: usize, copy: impl Fn(Piece) + Sync) {
    let count = bytes.div_ceil(PIECE_BYTES);
    threads::share(threads, count, |tasks| tasks.for_each(|index| copy(Piece { index, count })));
}

/// One of `count` nearly equal parts, into which a range of any length can be divided.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    index: usize,
    count: usize,
}

impl Piece {
    /// This piece's part of `0..len`. It may be empty.
    pub fn of(self, len: usize) -> Range<usize> {
        let size = len.div_ceil(self.count).next_multiple_of(PIECE_ALIGNMENT);
        len.min(self.index * size)..len.min((self.index + 1) * size)
    }
}

/// A staging slot's own stream, which is made on first use.
///
/// It is made by the driver directly: if cudarc knew of it, cudarc would start tracking events on all the user's slices.
#[derive(Default)]
pub(super) struct OwnedStream(Option<CUstream>);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for OwnedStream {}

impl OwnedStream {
    fn get(&mut self, context: &Context) -> Result<CUstream, Error> {
        if let Some(stream) = self.0 {
            return Ok(stream);
        }
        let stream = context.check(result::stream::create(StreamKind::NonBlocking), "creating a stream")?;
        self.0 = Some(stream);
        Ok(stream)
    }
}

impl Drop for OwnedStream {
    fn drop(&mut self) {
        if let Some(stream) = self.0 {
            // SAFETY: nothing else has this stream, and the pipeline that last used it has waited for it.
            let _ = unsafe { result::stream::destroy(stream) };
        }
    }
}
