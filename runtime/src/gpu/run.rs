//! Running an admitted job: what all entries have in common, from the tables to the status.

use std::ops::Range;

use cudarc::driver::result;
use cudarc::driver::sys::CUstream;

use super::staging::{Slot, Staging, wait};
use super::{Admitted, Cut, Gpu, Queue};
use crate::batch::Bound;
use crate::job::Job;
use crate::kernel::BLOCK_THREADS;
use crate::placement::evaluated;
use crate::walk::Walk;
use crate::{Error, Evaluated, Placement};

/// The most blocks in a grid.
pub(super) const MAX_BLOCKS: usize = i32::MAX as usize;

const STATUS_BYTES: usize = 16;

impl Gpu {
    /// Waits for the work on a job's operands in other streams.
    pub fn follow(&self, job: &Job<'_>) -> Result<(), Error> {
        self.wait_for_others(job.arrays())
    }

    /// Waits for the work pending on those arrays that belong to other streams.
    pub(super) fn wait_for_others<'a>(&self, arrays: impl Iterator<Item = Bound<'a>>) -> Result<(), Error> {
        let streams = arrays.filter_map(|array| Some(array.view.stream?.cu_stream()));
        streams.filter(|&stream| stream != self.stream.cu_stream()).try_for_each(|stream| wait(&self.context, stream))
    }
}

impl Admitted<'_> {
    /// Runs the job and waits for it. The result is the number of true rows if the job counts them.
    pub fn run(self) -> Result<Evaluated<u64>, Error> {
        let (job, context) = (self.job, &*self.gpu.context);
        if job.is_empty() {
            return Ok(evaluated(0, self.placement()));
        }
        self.gpu.follow(job)?;
        let count = Staging::with(context, |staging| {
            self.begin_words(staging)?;
            match &self.cut {
                Cut::Chunks(chunks) => self.run_chunks(chunks, staging),
                Cut::Bands(bands) => self.run_bands(bands, staging),
            }
            // The tables may still be on their way.
            .inspect_err(|_| drop(wait(context, self.gpu.stream.cu_stream())))
        })?;
        Ok(evaluated(count, self.placement()))
    }

    /// Like [`run`](Self::run), but leaves the job to `queue` after its launch if the host has no part in it.
    pub fn run_deferred(self, queue: &Queue) -> Result<Evaluated<u64>, Error> {
        let (job, stream) = (self.job, self.gpu.stream.cu_stream());
        let is_own = |array: Bound<'_>| array.view.stream.is_some_and(|own| own.cu_stream() == stream);
        let stays = !job.is_counting() && !job.is_empty() && job.reduce().is_none_or(|reduce| !reduce.strict);
        let launch = |staging: &mut Staging, status| {
            self.begin_words(staging)?;
            let (words, scratch) = (&mut staging.words, &mut staging.slots[0].scratch);
            words[1] = status;
            match &self.cut {
                Cut::Chunks(chunks) => self.launch_chunk(&chunks.get(job, 0), 0, stream, words),
                Cut::Bands(bands) => self.launch_band(bands, &bands.get(0), 0, scratch, stream, words),
            }
        };
        if stays && job.arrays().all(is_own) && queue.add(self.gpu, job.kernel, launch)? {
            return Ok(evaluated(0, self.placement()));
        }
        self.run()
    }

    /// Queues the copy of a slot's bytes before `results`, the launch, and the copy back of `results` and the status.
    pub(super) fn exchange(
        &self,
        slot: &mut Slot,
        results: Range<usize>,
        stream: CUstream,
        words: &mut Vec<u64>,
        launch: impl FnOnce(&mut Slot, &mut Vec<u64>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (context, device) = (&*self.gpu.context, slot.device.address);
        // SAFETY: both buffers hold a whole chunk, and the pipeline waits before the slot is used again.
        unsafe { slot.host.send(context, results.start, device, stream) }?;
        if self.uses_status() {
            self.arm_status(slot, stream)?;
        }
        words[1] = slot.device_status.address;
        launch(slot, words)?;
        // SAFETY: as for the copy in; and the status buffers have been reserved if they are used.
        unsafe {
            slot.host.receive(context, results.clone(), device + results.start as u64, stream)?;
            let status = if self.uses_status() { 0..STATUS_BYTES } else { 0..0 };
            slot.host_status.receive(context, status, slot.device_status.address, stream)
        }
    }

    /// Launches a grid over some rows, with memory for them if they need it.
    pub(super) fn launch(&self, blocks: usize, rows: usize, stream: CUstream, words: &mut [u64]) -> Result<(), Error> {
        let (job, context) = (self.job, &*self.gpu.context);
        if job.kernel.memory == 0 {
            return self.launch_grid(blocks, stream, words);
        }
        let threads = rows.min(blocks * BLOCK_THREADS as usize);
        self.gpu.row_memory.lend(context, job.kernel, threads, stream, |address| {
            words[2 + job.uniforms.len() + 2 * job.kernel.tables.len() + job.slice_lengths().count()] = address;
            self.launch_grid(blocks, stream, words)
        })
    }

    fn launch_grid(&self, blocks: usize, stream: CUstream, words: &mut [u64]) -> Result<(), Error> {
        let (handle, grid, block) = (self.function.handle, (blocks as u32, 1, 1), (BLOCK_THREADS, 1, 1));
        // SAFETY: the words are laid out as `kernel.rs` says, and reach only the job's operands and its own staging.
        let launched = unsafe {
            result::launch_kernel(
                handle,
                grid,
                block,
                self.function.shared_bytes,
                stream,
                &mut [words.as_mut_ptr().cast()],
            )
        };
        self.gpu.context.check(launched, format_args!("launching {}", self.job.kernel.name))
    }

    /// The count of a launch that has been waited for, or its refusal. Its rows count from `first_row`.
    pub(super) fn read_status(&self, slot: &mut Slot, first_row: usize) -> Result<u64, Error> {
        if !self.uses_status() {
            return Ok(0);
        }
        // SAFETY: the copy of the status has been waited for.
        let [refusal, total] = unsafe { slot.host_status.at(0).cast::<[u64; 2]>().read() };
        self.job.check_status(refusal, first_row)?;
        slot.count = Some(total);
        Ok(total.wrapping_sub(slot.count_before))
    }

    fn placement(&self) -> Placement {
        let context = &*self.gpu.context;
        Placement::Gpu { ordinal: context.ordinal, name: context.name, format: self.function.format }
    }

    /// Writes the words up to the operands. The rows, the status and the rows' memory are filled in for each launch.
    fn begin_words(&self, Staging { words, tables, slots, .. }: &mut Staging) -> Result<(), Error> {
        words.clear();
        words.extend([0, 0].iter().chain(self.job.uniforms));
        self.gpu.push_tables(self.job.tables(), words, tables, (slots, self.threads))?;
        words.extend(self.job.slice_lengths().map(|len| len as u64));
        words.extend((self.job.kernel.memory > 0).then_some(0));
        Ok(())
    }

    fn uses_status(&self) -> bool {
        self.job.is_counting() || !self.job.kernel.checks.is_empty()
    }

    /// Readies the slot's status for a launch. It counts as unknown until the chunk has finished without a refusal.
    fn arm_status(&self, slot: &mut Slot, stream: CUstream) -> Result<(), Error> {
        let context = &*self.gpu.context;
        if slot.count.is_none() {
            slot.device_status.reserve(context, STATUS_BYTES)?;
            slot.host_status.reserve(context, STATUS_BYTES)?;
            // SAFETY: both buffers have just been reserved, and the slot is idle.
            unsafe {
                slot.host_status.at(0).cast::<[u64; 2]>().write([u64::MAX, 0]);
                slot.host_status.send(context, STATUS_BYTES, slot.device_status.address, stream)?;
            }
        }
        slot.count_before = slot.count.take().unwrap_or(0);
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Pack,
    Unpack,
}

impl Direction {
    /// Copies `rows` of the column at `home` to or from `packed`.
    ///
    /// # Safety
    ///
    /// As for [`Walk::gather`] or [`Walk::scatter`].
    pub unsafe fn copy(self, walk: &Walk, home: *mut u8, rows: Range<usize>, packed: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            match self {
                Self::Pack => walk.gather(home, rows, packed),
                Self::Unpack => walk.scatter(packed, home, rows),
            }
        }
    }
}

/// The strides along `dims` of columns that are staged `pitch` bytes apart.
pub(super) fn packed_dim_strides(dims: &[usize], pitch: usize) -> impl Iterator<Item = u64> {
    (0..dims.len()).map(move |axis| (dims[axis + 1..].iter().product::<usize>() * pitch) as u64)
}
