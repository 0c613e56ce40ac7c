//! The GPU's own part in a ragged call: turning resident counts into offsets, and bringing records to the host.

use cudarc::driver::result;

use super::Gpu;
use super::function::Source;
use super::run::MAX_BLOCKS;
use super::staging::{Staging, wait};
use crate::Error;
use crate::builder::Settings;
use crate::kernel::{BLOCK_THREADS, GpuEntry, Kernel};
use crate::view::ViewMut;

/// Its threads each take `RJ_EACH` offsets.
static SCAN: GpuEntry = GpuEntry { symbol: "rj_scan", source: rowjet_templates::cuda::SCAN, rows_per_thread: 8 };

impl Gpu {
    /// Fails unless a ragged kernel can be compiled for this GPU.
    pub fn check_ragged(&self, kernel: &'static Kernel, settings: &Settings) -> Result<(), Error> {
        super::function::check_compiler(&self.context, kernel.name, settings)
    }

    /// Zeroes the first of some offsets and sums the counts that follow it. Gives the total.
    ///
    /// They must have one axis, not be empty, and be this GPU's, with no work pending in another stream.
    pub fn scan(&self, kernel: &'static Kernel, offsets: &ViewMut<'_>, settings: &Settings) -> Result<usize, Error> {
        let (context, stream, view) = (&*self.context, self.stream.cu_stream(), &offsets.0);
        context.enter()?;
        let function = Source::fixed(context, kernel, &SCAN, settings)?.load(context, true, settings)?;
        let (address, len, stride) = (view.origin().addr() as u64, view.shape()[0], view.layout.strides[0]);
        let segments = len.div_ceil((BLOCK_THREADS * SCAN.rows_per_thread) as usize);
        if segments > MAX_BLOCKS {
            return Err(Error::TooLarge { shape: vec![len] });
        }
        let launch = |(phase, blocks): (u64, usize)| {
            let mut words = [address, stride as u64, len as u64, phase];
            let (grid, block) = ((blocks as u32, 1, 1), (BLOCK_THREADS, 1, 1));
            // SAFETY: these are the words of `rj_scan_words`, and reach only the offsets, which are borrowed exclusively.
            let launched = unsafe {
                result::launch_kernel(function.handle, grid, block, 0, stream, &mut [words.as_mut_ptr().cast()])
            };
            context.check(launched, format_args!("summing the counts of {}", kernel.name))
        };
        Staging::with(context, |staging| {
            let total = &mut staging.slots[0].host;
            total.reserve(context, 8)?;
            let mut phases = (0..).zip([segments, 1, segments]).take(if segments == 1 { 1 } else { 3 });
            let last = address.wrapping_add_signed((len as i64 - 1) * view.stride(0) as i64);
            // SAFETY: the last offset is within the view, the buffer has room, and the copy is waited for.
            let queued =
                phases.try_for_each(launch).and_then(|()| unsafe { total.receive(context, 0..8, last, stream) });
            wait(context, stream).and(queued)?;
            // SAFETY: it has just been copied.
            Ok(unsafe { total.at(0).cast::<usize>().read() })
        })
    }
}
