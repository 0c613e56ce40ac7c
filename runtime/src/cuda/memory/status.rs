//! The words to which a launch reports: its lowest refusal, a running count, and the needs of its short rows.

use cudarc::driver::sys::CUstream;

use super::{DeviceMemory, PinnedMemory};
use crate::base::Error;
use crate::cuda::driver::Context;
use crate::kernel::Refusal;

/// The words before the needs.
const HEAD_WORDS: usize = 2;

/// The count is never set back to zero: a launch's own is the difference from before. So the words need resetting only
/// after a refusal, a short row or an error, which saves most launches a copy.
#[derive(Default)]
pub(crate) struct Status {
    host: PinnedMemory,
    device: DeviceMemory,
    /// The extents that there is a word for.
    extents: usize,
    /// The count on the device, if it is known and the other words are as a launch wants them.
    count: Option<u64>,
    /// The count that the launch in flight is adding to.
    count_before: u64,
}

impl Status {
    /// The bytes from the first word to the needs.
    pub const NEEDS_OFFSET: u64 = (HEAD_WORDS * size_of::<u64>()) as u64;

    /// Arms the words: makes them ready for a launch in `stream`, and gives their address. No launch may be using them.
    pub fn arm(&mut self, context: &Context, extents: usize, stream: CUstream) -> Result<u64, Error> {
        if extents > self.extents {
            self.extents = extents;
            self.count = None;
        }
        if self.count.is_none() {
            let bytes = self.bytes();
            self.device.reserve(context, bytes)?;
            self.host.reserve(context, bytes)?;
            // SAFETY: both have just been reserved, and nothing else is using them.
            unsafe {
                self.host.at(0).write_bytes(0, bytes);
                self.host.at(0).cast::<u64>().write(Refusal::NONE);
                self.host.send(context, bytes, self.device.address, stream)?;
            }
        }
        self.count_before = self.count.take().unwrap_or(0);
        Ok(self.device.address)
    }

    /// Queues the copy of the words to the host, after the launch that they were armed for.
    pub fn fetch(&self, context: &Context, stream: CUstream) -> Result<(), Error> {
        // SAFETY: arming has reserved both, and the caller waits for the stream before it reads or arms them again.
        unsafe { self.host.receive(context, 0..self.bytes(), self.device.address, stream) }
    }

    /// For each extent the most that a short row has needed, or 0; unless no row was short. The copy must have been
    /// waited for.
    pub fn shortfall(&self) -> Option<&[u64]> {
        Some(&self.words()[HEAD_WORDS..]).filter(|needs| needs.iter().any(|&need| need != 0))
    }

    /// What the launch counted, or the lowest row that it refused. The copy must have been waited for.
    pub fn read(&mut self) -> Result<u64, Refusal> {
        if let Some(refusal) = Refusal::from_word(self.words()[0]) {
            return Err(refusal);
        }
        let total = self.words()[1];
        self.count = self.shortfall().is_none().then_some(total);
        Ok(total.wrapping_sub(self.count_before))
    }

    fn words(&self) -> &[u64] {
        // SAFETY: arming has reserved and written all the words.
        unsafe { std::slice::from_raw_parts(self.host.at(0).cast(), HEAD_WORDS + self.extents) }
    }

    fn bytes(&self) -> usize {
        (HEAD_WORDS + self.extents) * size_of::<u64>()
    }
}
