//! Turning resident counts of records into offsets, by the prefix sum in `scan.cu`.

use rowjet_abi::BLOCK_THREADS;
use rowjet_templates::cuda as templates;

use super::compile::{EntryPoint, Key};
use super::gpu::MAX_BLOCKS;
use super::{Gpu, Grid};
use crate::array::{Bound, ViewMut};
use crate::base::{Error, Settings};

/// The offsets that one thread scans: `RJ_PER_THREAD` in `scan.cu`.
const PER_THREAD: usize = 8;

/// The offsets that one thread block scans.
const SEGMENT: usize = PER_THREAD * BLOCK_THREADS as usize;

/// A static, because its address is the entry point's key.
static SYMBOL: &str = "rj_scan";

/// The one entry point that scans, with the name of the kernel that needs it, for messages.
struct Scan {
    kernel: &'static str,
}

impl EntryPoint for Scan {
    fn kernel(&self) -> &'static str {
        self.kernel
    }

    fn key(&self) -> Key {
        Key::of(&SYMBOL)
    }

    fn symbol(&self) -> String {
        SYMBOL.into()
    }

    fn source(&self) -> String {
        templates::constants() + templates::SCAN
    }
}

impl Gpu {
    /// Zeroes the first of some offsets and sums the counts that follow it. Gives the total.
    ///
    /// They must be resident `usize`s with one axis, and not be empty.
    pub fn scan(&self, kernel: &'static str, offsets: &mut ViewMut<'_>, settings: &Settings) -> Result<usize, Error> {
        let context = self.context();
        let stream = self.stream.cu_stream();
        let view = &offsets.0;
        self.expect_own(kernel, std::iter::once(Bound::whole(view)))?;
        let _callers = context.enter()?;
        self.wait_for_other_streams(std::iter::once(Bound::whole(view)))?;
        let function = self.load(&Scan { kernel }, settings)?;
        let address = view.origin().addr() as u64;
        let len = view.shape()[0];
        let segments = len.div_ceil(SEGMENT);
        if segments > MAX_BLOCKS {
            return Err(Error::TooLarge { shape: vec![len] });
        }
        // The phases scan each segment, scan the segments' totals, and add those back. One segment needs only the first.
        let blocks_by_phase: &[usize] = if segments == 1 { &[1] } else { &[segments, 1, segments] };
        let launch = |(phase, &blocks): (u64, &usize)| {
            let mut words = [address, view.layout.strides[0] as u64, len as u64, phase];
            // SAFETY: these are the words of `rj_scan_words`, and reach only the offsets, which are borrowed exclusively.
            unsafe { self.launch(function, Grid::of(blocks), stream, &mut words) }
        };
        self.shared.staging.with(|staging| {
            let total = &mut staging.slots[0].host;
            total.reserve(context, size_of::<usize>())?;
            let last = address.wrapping_add_signed((len as i64 - 1) * view.stride(0) as i64);
            let launched = (0..).zip(blocks_by_phase).try_for_each(launch);
            // SAFETY: the last offset is within the view, the pinned memory holds it, and the copy is waited for.
            let queued = launched.and_then(|()| unsafe { total.receive(context, 0..size_of::<usize>(), last, stream) });
            context.wait(stream).and(queued)?;
            // SAFETY: it has just been copied.
            Ok(unsafe { total.at(0).cast::<usize>().read() })
        })
    }
}
