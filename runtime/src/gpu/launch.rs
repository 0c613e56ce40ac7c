//! Running an admitted job: for each chunk, pack, copy in, launch, copy out and unpack.

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUstream};

use super::Admitted;
use super::chunks::Chunk;
use super::staging::{DeviceMemory, PinnedMemory, Slot, Staging, in_pieces, pipeline, wait};
use crate::batch::Bound;
use crate::kernel::BLOCK_THREADS;
use crate::placement::evaluated;
use crate::{Error, Evaluated, Placement};

/// The most blocks in a grid.
const MAX_BLOCKS: u32 = i32::MAX as u32;

/// Each block of a counting entry ends in an atomic addition, so there are only enough to even out the load.
const COUNTING_WAVES: u32 = 4;

const STATUS_BYTES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Pack,
    Unpack,
}

impl Admitted<'_> {
    /// Runs the job and waits for it. The result is the number of true rows if the job counts them.
    pub fn run(self) -> Result<Evaluated<u64>, Error> {
        let (job, context) = (self.job, &*self.gpu.context);
        let placement = Placement::Gpu { ordinal: context.ordinal, name: context.name, format: self.function.format };
        if job.batch.rows == 0 {
            return Ok(evaluated(0, placement));
        }
        let streams = job.operands().chain(job.tables()).filter_map(|operand| operand.view.stream);
        for foreign in streams.filter(|stream| stream.cu_stream() != self.gpu.stream.cu_stream()) {
            wait(context, foreign.cu_stream())?;
        }
        let mut count = 0;
        Staging::with(context, |Staging { slots, tables, words }| {
            words.clear();
            // The rows and the status are filled in for each chunk.
            words.extend([0, 0].iter().chain(job.uniforms));
            self.push_tables(words, tables)?;
            let shared = words.len();
            let start = |index, slot: &mut Slot, stream| {
                words.truncate(shared);
                self.start(&self.chunks.get(job, index), slot, stream, words)
            };
            let finish =
                |index, slot: &mut Slot| self.finish(&self.chunks.get(job, index), slot).map(|more| count += more);
            pipeline(context, slots, self.gpu.stream.cu_stream(), self.chunks.count, start, finish)
        })?;
        Ok(evaluated(count, placement))
    }

    fn uses_status(&self) -> bool {
        self.job.counting || !self.job.kernel.checks.is_empty()
    }

    /// Adds each table's words, first copying those in host memory to `memory`.
    fn push_tables(&self, words: &mut Vec<u64>, memory: &mut DeviceMemory) -> Result<(), Error> {
        let (context, stream) = (&*self.gpu.context, self.gpu.stream.cu_stream());
        let bytes = |table: Bound<'_>| table.view.layout.len().saturating_mul(table.view.size);
        let host_tables = self.job.tables().filter(|table| !table.is_resident());
        memory.reserve(
            context,
            host_tables.fold(0, |sum, table| bytes(table).div_ceil(256).saturating_mul(256).saturating_add(sum)),
        )?;
        let (mut free, mut copies) = (memory.address, Vec::new());
        for table in self.job.tables() {
            let address = if table.is_resident() { table.view.origin().addr() as u64 } else { free };
            words.extend([address, table.view.shape()[0] as u64]);
            if !table.is_resident() && bytes(table) > 0 {
                let from = table.row_major_table(&mut copies)?.cast();
                // SAFETY: there is room for every host table, and the copy is waited for while its source is alive.
                let status = unsafe { sys::cuMemcpyHtoDAsync_v2(free, from, bytes(table), stream) };
                context.check(status.result(), "copying a table to the GPU")?;
                wait(context, stream)?;
                free += bytes(table).next_multiple_of(256) as u64;
            }
        }
        Ok(())
    }

    /// Queues everything for one chunk.
    fn start(&self, chunk: &Chunk, slot: &mut Slot, stream: CUstream, words: &mut Vec<u64>) -> Result<(), Error> {
        let (job, context, function) = (self.job, &*self.gpu.context, self.function);
        slot.device.reserve(context, self.chunks.bytes)?;
        slot.host.reserve(context, self.chunks.bytes)?;
        let (split, end) = self.copy(chunk, &slot.host, Direction::Pack)?;
        let device = slot.device.address;
        // SAFETY: both buffers hold a whole chunk, and the pipeline waits before the slot is used again.
        unsafe { slot.host.send(context, split, device, stream) }?;
        if self.uses_status() {
            self.arm_status(slot, stream)?;
        }

        (words[0], words[1]) = (chunk.rows() as u64, slot.device_status.address);
        self.push_operands(words, chunk, device);
        let covering = chunk.rows().div_ceil((BLOCK_THREADS * function.rows_per_thread) as usize);
        let blocks = covering.min(if job.counting { COUNTING_WAVES * function.wave } else { MAX_BLOCKS } as usize);
        let (grid, block) = ((blocks as u32, 1, 1), (BLOCK_THREADS, 1, 1));
        // SAFETY: the words are laid out as `kernel.rs` says, and reach only the job's operands and this slot.
        let launched =
            unsafe { result::launch_kernel(function.handle, grid, block, 0, stream, &mut [words.as_mut_ptr().cast()]) };
        context.check(launched, format_args!("launching {}", job.kernel.name))?;

        // SAFETY: as for the copy in; and the status buffers have been reserved if they are used.
        unsafe {
            slot.host.receive(context, split..end, device + split as u64, stream)?;
            let status = if self.uses_status() { 0..STATUS_BYTES } else { 0..0 };
            slot.host_status.receive(context, status, slot.device_status.address, stream)
        }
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

    fn push_operands(&self, words: &mut Vec<u64>, chunk: &Chunk, staging: u64) {
        for part in chunk.parts(self.job) {
            let operand = part.operand;
            if operand.is_resident() {
                words.push(operand.view.origin().addr().wrapping_add_signed(part.shift) as u64);
                words.extend(operand.dim_strides().map(|stride| stride as u64));
            } else {
                words.push(staging + part.offset as u64);
                let columns_after = |axis: usize| operand.dims[axis + 1..].iter().product::<usize>();
                words.extend((0..operand.dims.len()).map(|axis| (columns_after(axis) * part.pitch) as u64));
            }
        }
        if !self.function.contiguous {
            words.push(chunk.rank as u64);
            words.extend(chunk.extents.map(|extent| extent as u64));
            words.extend(
                self.job.operands().flat_map(|operand| chunk.strides(self.job, operand)).map(|stride| stride as u64),
            );
        }
    }

    /// Collects a chunk that has run, giving its count.
    fn finish(&self, chunk: &Chunk, slot: &mut Slot) -> Result<u64, Error> {
        let mut count = 0;
        if self.uses_status() {
            // SAFETY: the copy of the status has been waited for.
            let [refusal, total] = unsafe { slot.host_status.at(0).cast::<[u64; 2]>().read() };
            self.job.check_status(refusal, chunk.first_row)?;
            (slot.count, count) = (Some(total), total.wrapping_sub(slot.count_before));
        }
        self.copy(chunk, &slot.host, Direction::Unpack)?;
        Ok(count)
    }

    /// Packs the chunk's host inputs or unpacks its host outputs. Gives where the inputs end, and the outputs.
    fn copy(&self, chunk: &Chunk, pinned: &PinnedMemory, direction: Direction) -> Result<(usize, usize), Error> {
        if self.chunks.bytes == 0 {
            return Ok((0, 0));
        }
        let (job, inputs) = (self.job, self.job.kernel.inputs.len());
        let end_of = |parts: usize| chunk.parts(job).take(parts).last().map_or(0, |part| part.end);
        let (split, end) = (end_of(inputs), end_of(usize::MAX));
        let (skip, take, bytes) = match direction {
            Direction::Pack => (0, inputs, split),
            Direction::Unpack => (inputs, usize::MAX, end - split),
        };
        in_pieces(&self.gpu.context, self.threads, bytes, |piece| {
            for part in chunk.parts(job).skip(skip).take(take).filter(|part| !part.operand.is_resident()) {
                let (walk, rows) = (chunk.packed_walk(job, part.operand), piece.of(part.len));
                for column in 0..if rows.is_empty() { 0 } else { part.operand.columns() } {
                    let home = part.operand.column(column).wrapping_offset(part.shift);
                    let packed = pinned.at(part.offset + column * part.pitch + rows.start * walk.size);
                    // SAFETY: the rows are within the chunk, the buffer holds a whole chunk, and pieces are disjoint.
                    // Outputs are unpacked only if no row was refused, so the kernel has written all of them.
                    unsafe {
                        match direction {
                            Direction::Pack => walk.gather(home, rows.clone(), packed),
                            Direction::Unpack => walk.scatter(packed, home, rows.clone()),
                        }
                    }
                }
            }
        })?;
        Ok((split, end))
    }
}
