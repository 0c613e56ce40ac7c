//! Running a job through a generated entry: for each chunk, pack, copy in, launch, copy out and unpack.

use cudarc::driver::sys::CUstream;

use super::Admitted;
use super::chunks::{Chunk, Chunks};
use super::run::{Direction, MAX_BLOCKS, packed_dim_strides};
use super::staging::{PinnedMemory, Slot, Staging, in_pieces, pipeline};
use crate::Error;
use crate::kernel::BLOCK_THREADS;

/// Each block of a counting entry ends in an atomic addition, so there are only enough to even out the load.
const COUNTING_WAVES: u32 = 4;

impl Admitted<'_> {
    /// Runs every chunk. The result is the number of true rows if the job counts them.
    pub(super) fn run_chunks(&self, chunks: &Chunks, staging: &mut Staging) -> Result<u64, Error> {
        let (job, context, Staging { slots, words, .. }) = (self.job, &*self.gpu.context, staging);
        let (shared, mut count) = (words.len(), 0);
        let copy = |chunk: &Chunk, slot: &Slot, direction| match chunks.bytes {
            0 => Ok((0, 0)),
            _ => self.copy_chunk(chunk, &slot.host, direction),
        };
        let start = |index, slot: &mut Slot, stream| {
            let chunk = chunks.get(job, index);
            words.truncate(shared);
            slot.reserve(context, chunks.bytes)?;
            let (split, end) = copy(&chunk, slot, Direction::Pack)?;
            self.exchange(slot, split..end, stream, words, |slot, words| {
                self.launch_chunk(&chunk, slot.device.address, stream, words)
            })
        };
        let finish = |index, slot: &mut Slot| {
            let chunk = chunks.get(job, index);
            count += self.read_status(slot, chunk.first_row)?;
            copy(&chunk, slot, Direction::Unpack).map(drop)
        };
        pipeline(context, slots, self.gpu.stream.cu_stream(), chunks.count, start, finish)?;
        Ok(count)
    }

    /// Completes the words that all launches of the job share, and launches one chunk, whose staging is at `staging`.
    pub(super) fn launch_chunk(
        &self,
        chunk: &Chunk,
        staging: u64,
        stream: CUstream,
        words: &mut Vec<u64>,
    ) -> Result<(), Error> {
        words[0] = chunk.rows() as u64;
        self.push_operands(words, chunk, staging);
        let covering = chunk.rows().div_ceil((BLOCK_THREADS * self.function.rows_per_thread) as usize);
        let most = if self.job.is_counting() { (COUNTING_WAVES * self.function.wave) as usize } else { MAX_BLOCKS };
        // Threads that waited for their turn would only spread the same work over more memory.
        let most = self.most_blocks.map_or(most, |blocks| blocks.min(self.function.wave as usize));
        self.launch(covering.min(most), chunk.rows(), stream, words)
    }

    fn push_operands(&self, words: &mut Vec<u64>, chunk: &Chunk, staging: u64) {
        for part in chunk.parts(self.job) {
            let operand = part.operand;
            if operand.is_resident() {
                words.push(operand.view.origin().addr().wrapping_add_signed(part.shift) as u64);
                words.extend(operand.dim_strides().map(|stride| stride as u64));
            } else {
                words.push(staging + part.offset as u64);
                words.extend(packed_dim_strides(operand.dims, part.pitch));
            }
        }
        if !self.function.is_fast {
            words.push(chunk.rank as u64);
            words.extend(chunk.extents.map(|extent| extent as u64));
            words.extend(
                self.job.operands().flat_map(|operand| chunk.strides(self.job, operand)).map(|stride| stride as u64),
            );
        }
    }

    /// Packs the chunk's host inputs or unpacks its host outputs. Gives where the inputs end, and the outputs.
    fn copy_chunk(&self, chunk: &Chunk, pinned: &PinnedMemory, direction: Direction) -> Result<(usize, usize), Error> {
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
                    unsafe { direction.copy(&walk, home, rows.clone(), packed) };
                }
            }
        })?;
        Ok((split, end))
    }
}
