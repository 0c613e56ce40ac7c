//! One thread's part in a job: presenting any rows to the kernel as whole tiles of contiguous columns.

use std::cell::Cell;
use std::ops::Range;

use super::scattered::{ScatteredSums, Sink};
use super::{Setup, Tables};
use crate::array::host::{CACHE_LINE, cache_friendly_pitch};
use crate::array::memory::{Use, WorkMemory};
use crate::array::walk::Walk;
use crate::array::{Bound, Buffer};
use crate::base::Error;
use crate::job::Job;
use crate::kernel::{CpuArray, CpuRows, Failure, Runner, ScatterSink};

/// The bytes in the buffers of all columns: well within a second-level cache.
const BUFFERED_BYTES: usize = 128 << 10;

/// With this many rows at a time, the work between calls of the kernel is already negligible.
const MAX_BUFFERED_ROWS: usize = 2048;

/// Columns that are no longer than this lie side by side in their buffer, without padding.
const SHORT_COLUMN_BYTES: usize = 2 * CACHE_LINE;

/// So do those of a reduced output with no more rows than this, which lets them all be folded as one.
const FLAT_ROWS: usize = 64;

/// The axis of a block's rows, counting its last axis as 0.
const ROW_AXIS: usize = 1;

/// So many bytes that are 0 or 1 have a sum that fits in a byte.
const BYTES_PER_SUM: usize = 128;

/// Runs rows of one job. An operand whose columns are contiguous over those rows is used in place, and so is any evenly
/// spaced operand if tiles have one lane. Any other goes through a buffer.
pub(super) struct Worker<'a> {
    job: &'a Job<'a>,
    runner: Runner<'a>,
    lanes: usize,
    tables: &'a Tables,
    /// Rows that a column's buffer holds, a multiple of the lanes.
    buffered_rows: usize,
    /// Whether whole tiles never need the buffers.
    in_place: bool,
    kept: Kept,
    /// Each operand's buffer, and then the spare one.
    _buffers: WorkMemory,
    spare: *mut u8,
    /// `None` unless rows scatter to some output.
    pub scattered: Option<ScatteredSums<'a>>,
    /// In a counting job, the true rows so far.
    pub true_rows: u64,
}

/// What a thread keeps from job to job, so that only its first allocates. Each list has the inputs, and then the outputs.
#[derive(Default)]
struct Kept {
    operands: Vec<Presented>,
    arrays: Vec<CpuArray>,
}

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static KEPT: Cell<Kept> = Cell::default();
}

/// How one operand reaches the kernel.
struct Presented {
    role: Role,
    walk: Walk,
    columns: usize,
    /// Row 0 of its first column in the caller's memory, and the bytes to each next column, if those are all the same.
    origin: Option<(*mut u8, isize)>,
    buffer: Buffer,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    /// An input that is the same in every row, so its buffer is filled once.
    Constant,
    /// An input that repeats after this many rows, as one that varies only by column does. One period and one more
    /// buffer's worth are copied once, after its buffer, so that any whole tiles can be found there.
    Periodic(usize),
    /// An input that the kernel reads once for each row of its block. Its walk is over those rows.
    PerRow,
    Output,
    /// An output that is counted or reduced, which exists only in its buffer.
    Unstored,
    /// An operand that has no numbers, or an output that is scattered to.
    Absent,
}

/// The bytes that one row takes in the buffers.
pub(super) fn row_bytes(job: &Job<'_>) -> usize {
    let unstored = job.unstored().iter().filter(|output| !output.is_scattered());
    let unstored_bytes = unstored.map(|output| output.ty.size().saturating_mul(output.count()));
    job.operands().map(Bound::row_bytes).chain(unstored_bytes).fold(0, usize::saturating_add)
}

/// Rows that a column's buffer holds, a multiple of the lanes.
pub(super) fn buffered_rows(job: &Job<'_>, lanes: usize) -> usize {
    let rows = (BUFFERED_BYTES / row_bytes(job).max(1)).clamp(1, MAX_BUFFERED_ROWS);
    // A reduction takes a power of two at a time, and is fastest if short columns then have nothing between them.
    let rows = if rows < 2 * FLAT_ROWS { 1 << rows.ilog2() } else { rows };
    rows.next_multiple_of(lanes)
}

impl Kept {
    /// Lists the job's operands, without their buffers.
    fn list(&mut self, job: &Job<'_>, lanes: usize, buffered_rows: usize) {
        self.operands.clear();
        for input in job.inputs() {
            let mut presented = Presented::of(input, job.batch.walk(input), Role::Input);
            presented.role = match presented.walk.period() {
                _ if presented.role == Role::Absent => Role::Absent,
                _ if input.per_row && job.kernel.tiles_keep_to_a_row => {
                    let block_rows = (job.arguments.shape[0], input.stride_from_last(ROW_AXIS));
                    presented.walk = Walk::new(input.view.size(), [block_rows].into_iter());
                    Role::PerRow
                }
                _ if presented.is_always_in_place(lanes) => Role::Input,
                _ if presented.walk.is_constant() => Role::Constant,
                Some(period) if period <= buffered_rows => Role::Periodic(period),
                _ => Role::Input,
            };
            self.operands.push(presented);
        }
        for output in job.unstored() {
            let role = if output.is_scattered() || output.count() == 0 { Role::Absent } else { Role::Unstored };
            let walk = Walk::new(output.ty.size(), std::iter::empty());
            self.operands.push(Presented { role, walk, columns: output.count(), origin: None, buffer: Buffer::NONE });
        }
        self.operands.extend(job.stored().map(|output| Presented::of(output, job.batch.walk(output), Role::Output)));
    }
}

impl Presented {
    fn of(array: Bound<'_>, walk: Walk, role: Role) -> Self {
        let columns = array.columns();
        let origin = array.column_stride().map(|stride| (array.view.origin(), stride));
        Self { role: if columns == 0 { Role::Absent } else { role }, walk, columns, origin, buffer: Buffer::NONE }
    }

    /// Whether it needs no buffer for any whole tiles.
    fn is_always_in_place(&self, lanes: usize) -> bool {
        match self.role {
            Role::Input | Role::Output if lanes == 1 => self.origin.is_some() && self.walk.is_evenly_spaced(),
            Role::Input | Role::Output => self.origin.is_some() && self.walk.is_contiguous(),
            Role::PerRow => self.origin.is_some(),
            Role::Absent => true,
            Role::Constant | Role::Periodic(_) | Role::Unstored => false,
        }
    }

    /// The bytes from one column of its buffer to the next; 0 if it has none.
    fn pitch(&self, lanes: usize, buffered_rows: usize) -> usize {
        let rows = match self.role {
            Role::Input | Role::Output if lanes > 1 => buffered_rows,
            _ if self.is_always_in_place(lanes) => 0,
            Role::Periodic(period) => period + 2 * buffered_rows,
            _ => buffered_rows,
        };
        let bytes = rows * self.walk.size;
        let is_flat = bytes <= SHORT_COLUMN_BYTES || (self.role == Role::Unstored && rows <= FLAT_ROWS);
        if is_flat { bytes } else { cache_friendly_pitch(bytes) }
    }

    /// The bytes from the start of its buffer to the start of the next. It saturates.
    fn buffer_bytes(&self) -> usize {
        self.buffer.pitch.saturating_mul(self.columns).div_ceil(CACHE_LINE).saturating_mul(CACHE_LINE)
    }

    /// These rows of an input or an output in the caller's memory, if they are whole tiles that the kernel can use there.
    fn in_place(&self, rows: &Range<usize>, lanes: usize) -> Option<CpuArray> {
        self.origin?;
        if lanes == 1 && self.walk.is_evenly_spaced() {
            return self.evenly_spaced_from(rows.start);
        }
        let offset = self.walk.contiguous_offset(rows).filter(|_| rows.len() & (lanes - 1) == 0)?;
        self.at(offset)
    }

    /// Its rows from one on, in the caller's memory. They must be evenly spaced.
    fn evenly_spaced_from(&self, row: usize) -> Option<CpuArray> {
        self.at(row as isize * self.walk.step())
    }

    fn at(&self, offset: isize) -> Option<CpuArray> {
        let (origin, across) = self.origin?;
        Some(CpuArray::strided(origin.wrapping_offset(offset), self.columns, across, self.walk.step(), self.walk.size))
    }

    /// Its buffer, from a row on.
    fn buffered(&self, row: usize) -> CpuArray {
        CpuArray::of_buffer(self.buffer.skipping(row * self.walk.size), self.columns, self.walk.size)
    }
}

impl<'a> Worker<'a> {
    /// The batch must not be empty.
    pub fn new(job: &'a Job<'a>, setup: &'a Setup, tables: &'a Tables) -> Result<Self, Error> {
        let runner = setup.runner()?;
        let lanes = setup.lanes();
        let buffered_rows = buffered_rows(job, lanes);
        let mut kept = KEPT.try_with(Cell::take).unwrap_or_default();
        kept.list(job, lanes, buffered_rows);

        for operand in &mut kept.operands {
            operand.buffer.pitch = operand.pitch(lanes, buffered_rows);
        }
        let unstored = kept.operands.iter().filter(|operand| operand.role == Role::Unstored);
        let spare_bytes = unstored.map(Presented::buffer_bytes).max().unwrap_or(0);
        let bytes = kept.operands.iter().map(Presented::buffer_bytes).fold(spare_bytes, usize::saturating_add);
        let mut buffers = WorkMemory::new(Use::Buffers, bytes)?;
        let mut free = buffers.address();
        for operand in &mut kept.operands {
            operand.buffer.address = free;
            free = free.wrapping_add(operand.buffer_bytes());
        }

        let worker = Self {
            job,
            runner,
            lanes,
            tables,
            buffered_rows,
            in_place: kept.operands.iter().all(|operand| operand.is_always_in_place(lanes)),
            kept,
            _buffers: buffers,
            spare: free,
            scattered: ScatteredSums::new(job.unstored(), setup.path),
            true_rows: 0,
        };
        worker.fill_repeating_inputs();
        Ok(worker)
    }

    fn fill_repeating_inputs(&self) {
        let Self { job, lanes, buffered_rows, .. } = *self;
        for (input, Presented { role, walk, buffer, .. }) in job.inputs().zip(&self.kept.operands) {
            // SAFETY: only rows of the batch are read, and the pitch allows for all that is written.
            unsafe {
                match *role {
                    Role::Constant => {
                        let rows = buffered_rows.min(job.batch.rows.next_multiple_of(lanes));
                        input.gather(&Walk::new(walk.size, [(rows, 0)].into_iter()), 0..rows, *buffer);
                    }
                    Role::Periodic(period) => {
                        let rows = job.batch.rows.min(period + buffered_rows);
                        input.gather(walk, 0..rows, buffer.skipping(buffered_rows * walk.size));
                    }
                    _ => {}
                }
            }
        }
    }

    /// Runs rows of the batch that no other thread runs, up to the first that fails.
    ///
    /// In a reduction they must be no more than [`buffered_rows`], and are left in [`results`](Self::results).
    pub fn run(&mut self, rows: Range<usize>) -> Result<(), Failure> {
        let tail = rows.end - rows.len() % self.lanes;
        let step = if self.in_place { rows.len().max(1) } else { self.buffered_rows };
        for start in (rows.start..tail).step_by(step) {
            self.run_tiles(start..tail.min(start + step), 0)?;
        }
        if tail < rows.end { self.run_tiles(tail..rows.end, (tail - rows.start) % self.buffered_rows) } else { Ok(()) }
    }

    /// The buffer of each output that is not stored. That of one which is scattered to holds nothing.
    pub fn results(&self) -> impl Iterator<Item = Buffer> {
        let outputs = &self.kept.operands[self.job.kernel.signature.inputs.len()..];
        outputs[..self.job.unstored().len()].iter().map(|output| output.buffer)
    }

    /// Memory that no operand has, as large as the buffer of any of the [`results`](Self::results).
    pub fn spare(&self) -> *mut u8 {
        self.spare
    }

    /// Runs whole tiles, or less than one tile. They must fit in the buffers unless they are all in place.
    ///
    /// Outputs that are not stored go after the first `earlier_results` rows of their buffers.
    fn run_tiles(&mut self, rows: Range<usize>, earlier_results: usize) -> Result<(), Failure> {
        let job = self.job;
        let width = job.arguments.width();
        self.kept.arrays.clear();
        for position in 0..self.kept.operands.len() {
            let array = self.present(position, &rows, earlier_results);
            self.kept.arrays.push(array);
        }
        let (inputs, outputs) = self.kept.arrays.split_at(job.kernel.signature.inputs.len());
        let sink = self.scattered.as_ref().map(|sums| Sink { sums, rows: rows.clone() });
        let tiles = CpuRows {
            count: rows.len(),
            uniforms: job.uniforms,
            tables: &self.tables.tables,
            inputs,
            outputs,
            sink: sink.as_ref().map(|sink| sink as &dyn ScatterSink),
            width,
            first_column: rows.start % width,
            ..CpuRows::ONE
        };
        // SAFETY: a device holds only a path that the processor has. The job's operands match the kernel, each array
        // above has whole tiles, and the outputs are exclusively borrowed and free of overlap.
        unsafe { self.runner.run(&tiles, rows.start) }?;

        for (position, output) in self.kept.operands[inputs.len()..].iter().enumerate() {
            if output.role == Role::Output && output.in_place(&rows, self.lanes).is_none() {
                // SAFETY: the kernel filled the buffer, and these rows are this thread's alone.
                unsafe { job.output(position).scatter(&output.walk, rows.clone(), output.buffer) };
            } else if output.role == Role::Unstored && job.is_counting() {
                // SAFETY: the kernel filled the buffer.
                self.true_rows += count_ones(unsafe { std::slice::from_raw_parts(outputs[0].address, rows.len()) });
            }
        }
        Ok(())
    }

    /// Where the kernel is to find these rows of an operand. An input is copied there if need be.
    fn present(&self, position: usize, rows: &Range<usize>, earlier_results: usize) -> CpuArray {
        let operand = &self.kept.operands[position];
        let padded = rows.len().next_multiple_of(self.lanes);
        // The padding repeats the last row, so it is refused only if that row is.
        let gathered = |rows: Range<usize>, padded: usize| {
            // SAFETY: the rows exist, and the buffer holds whole tiles of them.
            unsafe {
                self.job.input(position).gather(&operand.walk, rows.clone(), operand.buffer);
                operand.buffer.pad(operand.walk.size, operand.columns, rows.len(), padded);
            }
            operand.buffered(0)
        };
        match operand.role {
            Role::Input => operand.in_place(rows, self.lanes).unwrap_or_else(|| gathered(rows.clone(), padded)),
            Role::Output => operand.in_place(rows, self.lanes).unwrap_or_else(|| operand.buffered(0)),
            Role::Constant | Role::Absent => operand.buffered(0),
            Role::Unstored => operand.buffered(earlier_results),
            Role::Periodic(period) if rows.len() == padded => {
                operand.buffered(self.buffered_rows + rows.start % period)
            }
            Role::Periodic(_) => gathered(rows.clone(), padded),
            Role::PerRow => {
                let width = self.job.arguments.width();
                let block_rows = rows.start / width..rows.end.div_ceil(width);
                operand.evenly_spaced_from(block_rows.start).unwrap_or_else(|| gathered(block_rows, 0))
            }
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let _ = KEPT.try_with(|cell| cell.set(std::mem::take(&mut self.kept)));
    }
}

/// Sums bytes that are 0 or 1, in runs short enough to be added as bytes, a vector at a time.
fn count_ones(mask: &[u8]) -> u64 {
    mask.chunks(BYTES_PER_SUM).map(|run| u64::from(run.iter().sum::<u8>())).sum()
}
