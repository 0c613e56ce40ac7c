//! Running a job through a grid entry: for each band, pack, copy in, launch, copy out, and unpack or merge.

use std::ops::Range;

use cudarc::driver::sys::CUstream;

use super::Admitted;
use super::bands::{Bands, Part};
use super::entry::GridWork;
use super::run::{Direction, MAX_BLOCKS, packed_dim_strides};
use super::staging::{PinnedMemory, Scratch, Slot, Staging, in_pieces, pipeline};
use crate::Error;
use crate::kernel::{BLOCK_THREADS, MAX_RANK, Operand};
use crate::reduce::{Record, Tree};

/// The most groups of steps that a warp takes: `1 << DEPTH` in `grid.cu`.
const MAX_GROUPS: usize = 16;

/// Tiles grow only while there are still enough to fill the GPU this many times, which evens out rows of uneven cost.
const WAVES: usize = 8;

/// How a launch covers its band, in the terms of `grid.cu`.
struct Tiling {
    shift: usize,
    groups: usize,
    panels: usize,
    tiles: usize,
}

/// Where an output that is not stored for every row goes: its address, and its strides down and across.
struct Target {
    address: u64,
    strides: [isize; 2],
    /// The bytes from one column to the next, if it is staged.
    pitch: usize,
}

impl Admitted<'_> {
    /// Runs every band. The result is the number of true rows if the job counts them.
    pub(super) fn run_bands(&self, bands: &Bands, staging: &mut Staging) -> Result<u64, Error> {
        let (job, Staging { slots, words, tree, .. }) = (self.job, staging);
        let merged = job.reduce().filter(|_| !bands.resident_results).map(|reduce| job.record(reduce, self.cpu_path));
        let strict = merged.filter(|_| bands.work == GridWork::Store);
        tree.clear();
        if let Some(record) = strict {
            record.clear(tree.next(record)?);
        }
        let (shared, mut count) = (words.len(), 0);
        let start = |index, slot: &mut Slot, stream| {
            words.truncate(shared);
            self.start_band(bands, &bands.get(index), slot, stream, words)
        };
        let finish = |index, slot: &mut Slot| {
            let band = bands.get(index);
            count += self.read_status(slot, 0)?;
            let [_, returned, _] = self.copy_band(bands, &band, &slot.host, Direction::Unpack)?;
            merged.map_or(Ok(()), |record| merge(bands, band.len(), record, slot.host.at(returned), tree))
        };
        pipeline(&self.gpu.context, slots, self.gpu.stream.cu_stream(), bands.count, start, finish)?;
        if let Some(record) = strict {
            tree.push(record, 0);
        }
        merged.map_or(Ok(()), |record| job.store_results(record, tree.finish(record)?))?;
        Ok(count)
    }

    /// Completes the words that all launches of the job share, and launches one band, whose staging is at `staging`.
    pub(super) fn launch_band(
        &self,
        bands: &Bands,
        band: &Range<usize>,
        staging: u64,
        scratch: &mut Scratch,
        stream: CUstream,
        words: &mut Vec<u64>,
    ) -> Result<(), Error> {
        let Tiling { shift, groups, panels, tiles } = self.tiling(bands, band.len())?;
        if matches!(bands.work, GridWork::Tree(_)) && tiles > 1 {
            let bytes = |output: &Operand| (output.size * output.dims.iter().product::<usize>()).max(1).div_ceil(8) * 8;
            let total = self.job.unstored().iter().map(bytes).sum::<usize>().max(8);
            // Each level of the tree has at most half the nodes of the one below, rounded up, and the root is not kept.
            scratch.reserve(&self.gpu.context, ((2 * panels * tiles) << shift) * total, panels * tiles, stream)?;
        }
        words[0] = band.end as u64;
        self.push_addresses(bands, band, staging, words);
        words.extend([band.start, bands.columns, shift, groups, panels, tiles].map(|word| word as u64));
        words.extend(scratch.addresses());
        self.push_layout(bands, band, words);
        self.launch(panels * tiles, band.len(), stream, words)
    }

    /// Queues everything for one band.
    fn start_band(
        &self,
        bands: &Bands,
        band: &Range<usize>,
        slot: &mut Slot,
        stream: CUstream,
        words: &mut Vec<u64>,
    ) -> Result<(), Error> {
        slot.reserve(&self.gpu.context, bands.bytes)?;
        let [split, _, end] = self.copy_band(bands, band, &slot.host, Direction::Pack)?;
        self.exchange(slot, split..end, stream, words, |slot, words| {
            self.launch_band(bands, band, slot.device.address, &mut slot.scratch, stream, words)
        })
    }

    fn tiling(&self, bands: &Bands, rows: usize) -> Result<Tiling, Error> {
        let shift = bands.columns.min(32).next_power_of_two().ilog2() as usize;
        let panels = bands.columns.div_ceil(1 << shift);
        let least_rows = (BLOCK_THREADS * self.function.rows_per_thread) as usize >> shift;
        // A block that only stores has no work at its end to spread over more rows.
        let wanted = if bands.work == GridWork::Store { MAX_BLOCKS / 4 } else { WAVES * self.function.wave as usize };
        let spare = rows.div_ceil(least_rows) * panels / wanted;
        let groups = 1 << spare.clamp(1, MAX_GROUPS).ilog2();
        // A reduction of no rows still needs a tile, to write its results.
        let tiles = rows.div_ceil(least_rows * groups).max(1);
        if panels * tiles > MAX_BLOCKS {
            return Err(Error::TooLarge { shape: self.job.shape.to_vec() });
        }
        Ok(Tiling { shift, groups, panels, tiles })
    }

    /// Each operand's address at row 0 of the batch, which for a staged one lies before its band, and its `dims` strides.
    fn push_addresses(&self, bands: &Bands, band: &Range<usize>, staging: u64, words: &mut Vec<u64>) {
        let (job, inputs) = (self.job, self.job.kernel.inputs.len());
        let at_row_0 = |address: u64, down: isize| address.wrapping_sub(band.start as u64 * down as u64);
        let push = |words: &mut Vec<u64>, part: Part<'_>| match part.operand.is_resident() {
            true => {
                words.push(part.operand.view.origin().addr() as u64);
                words.extend(part.operand.dim_strides().map(|stride| stride as u64));
            }
            false => {
                words.push(at_row_0(staging + part.offset as u64, part.strides[0]));
                words.extend(packed_dim_strides(part.operand.dims, part.pitch));
            }
        };
        bands.parts(job, band.len()).take(inputs).for_each(|part| push(words, part));
        let mut resident = job.results().filter(|_| bands.resident_results);
        for (output, target) in job.unstored().iter().zip(self.targets(bands, band, staging)) {
            words.push(at_row_0(target.address, target.strides[0]));
            match resident.next() {
                Some(result) => words.extend(result.dim_strides().map(|stride| stride as u64)),
                None => words.extend(packed_dim_strides(output.dims, target.pitch)),
            }
        }
        bands.parts(job, band.len()).skip(inputs).for_each(|part| push(words, part));
    }

    /// The words of `rj_plain` or `rj_nested`.
    fn push_layout(&self, bands: &Bands, band: &Range<usize>, words: &mut Vec<u64>) {
        let (job, inputs) = (self.job, self.job.kernel.inputs.len());
        let parts = || bands.parts(job, band.len()).map(|part| (part.strides, Some(part.operand)));
        let targets = || self.targets(bands, band, 0).map(|target| (target.strides, None));
        let operands = || parts().take(inputs).chain(targets()).chain(parts().skip(inputs));
        words.extend(operands().flat_map(|(strides, _)| strides).map(|stride| stride as u64));
        if bands.nested {
            words.extend([job.width(), job.batch.rank].iter().chain(&job.batch.extents).map(|&word| word as u64));
            let strides = operands().flat_map(|(strides, operand)| -> [isize; MAX_RANK] {
                match operand.filter(|operand| operand.is_resident()) {
                    Some(operand) => std::array::from_fn(|axis| job.batch.stride(operand, axis)),
                    None => bands.packed_strides(job, strides),
                }
            });
            words.extend(strides.map(|stride| stride as u64));
        }
    }

    /// One for each output that is not stored. That of a counted output is never used.
    fn targets(&self, bands: &Bands, band: &Range<usize>, staging: u64) -> impl Iterator<Item = Target> {
        let (job, returned) = (self.job, bands.returned(self.job, band.len()));
        let mut free = staging + bands.parts(job, band.len()).last().map_or(0, |part| part.end) as u64;
        let mut resident = job.results().filter(|_| bands.resident_results);
        job.unstored().iter().map(move |output| {
            if let Some(result) = resident.next() {
                let strides = [0, Bands::result_stride(result).unwrap_or(0)];
                return Target { address: result.view.origin().addr() as u64, strides, pitch: 0 };
            }
            let (address, pitch) = (free, returned.map_or(0, |record| record.pitch(output.size)));
            free += (pitch * output.dims.iter().product::<usize>()) as u64;
            let down = if bands.work == GridWork::Store { bands.columns * output.size } else { 0 };
            Target { address, strides: [down as isize, output.size as isize], pitch }
        })
    }

    /// Packs the band's host inputs or unpacks its host outputs. Gives where the inputs end in staging memory, where
    /// the outputs do, and where what is returned does.
    fn copy_band(
        &self,
        bands: &Bands,
        band: &Range<usize>,
        pinned: &PinnedMemory,
        direction: Direction,
    ) -> Result<[usize; 3], Error> {
        let (job, inputs) = (self.job, self.job.kernel.inputs.len());
        let end_of = |parts: usize| bands.parts(job, band.len()).take(parts).last().map_or(0, |part| part.end);
        let (split, end) = (end_of(inputs), end_of(usize::MAX));
        let (skip, take, bytes) = match direction {
            Direction::Pack => (0, inputs, split),
            Direction::Unpack => (inputs, usize::MAX, end - split),
        };
        in_pieces(&self.gpu.context, self.threads, bytes, |piece| {
            for part in bands.parts(job, band.len()).skip(skip).take(take).filter(|part| part.len > 0) {
                let ((walk, shift, first), own) = (bands.packing(job, part, band), piece.of(part.len));
                for column in 0..if own.is_empty() { 0 } else { part.operand.columns() } {
                    let home = part.operand.column(column).wrapping_offset(shift);
                    let packed = pinned.at(part.offset + column * part.pitch + own.start * walk.size);
                    // SAFETY: the elements are within the band, the buffer holds a whole band, and pieces are disjoint.
                    unsafe { direction.copy(&walk, home, first + own.start..first + own.end, packed) };
                }
            }
        })?;
        Ok([split, end, end + 8 * bands.returned(job, band.len()).map_or(0, Record::words)])
    }
}

/// Takes what a band of `rows` returned into the tree or, in a strict sum, into the total that is its next leaf.
fn merge(bands: &Bands, rows: usize, record: Record<'_>, returned: *const u8, tree: &mut Tree) -> Result<(), Error> {
    let next = tree.next(record)?.as_mut_ptr();
    if bands.work != GridWork::Store {
        // SAFETY: the band returned one record.
        unsafe { next.copy_from_nonoverlapping(returned.cast(), record.words()) };
        tree.push(record, 0);
    } else if rows > 0 {
        let values = Record { width: rows * record.width, ..record };
        for ((fold, to), (_, from)) in record.columns().zip(values.columns()) {
            // SAFETY: the band returned that many rows of each column.
            unsafe { fold.accumulate(next.cast::<u8>().add(to), returned.add(from), rows, record.width) };
        }
    }
    Ok(())
}
