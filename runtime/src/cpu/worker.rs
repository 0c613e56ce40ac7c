//! One thread's part in a job: presenting any rows to the kernel as whole tiles of contiguous columns.

use std::cell::Cell;
use std::ops::Range;

use super::Tables;
use crate::array::Bound;
use crate::array::host::{CACHE_LINE, cache_friendly_pitch, zeroed};
use crate::array::walk::{self, Walk};
use crate::base::{CpuPath, Error};
use crate::job::Job;
use crate::kernel::{CpuFn, CpuRows, Operand, Refusal};

/// The bytes in the buffers of all columns: well within a second-level cache.
const BUFFERED_BYTES: usize = 128 << 10;

/// With this many rows at a time, the work between calls of the kernel is already negligible.
const MAX_BUFFERED_ROWS: usize = 2048;

/// The axis of a block's rows, counting its last axis as 0.
const ROW_AXIS: usize = 1;

/// So many bytes that are 0 or 1 have a sum that fits in a byte.
const BYTES_PER_SUM: usize = 128;

/// Runs rows of one job. A column that is contiguous over those rows is used in place; any other goes through a buffer.
pub(super) struct Worker<'a> {
    job: &'a Job<'a>,
    function: CpuFn,
    lanes: usize,
    tables: &'a Tables,
    /// Rows that a column's buffer holds, a multiple of the kernel's lanes.
    buffered_rows: usize,
    /// Whether whole tiles never need the buffers.
    in_place: bool,
    kept: Kept,
    /// A buffer that no operand has, for elements of any size.
    spare: *mut u8,
    /// Where the rows of a tile keep their long arrays.
    scratch: *mut u8,
    /// In a counting job, the true rows so far.
    pub true_rows: u64,
}

/// What a thread keeps from job to job, so that only its first allocates.
#[derive(Default)]
struct Kept {
    /// The scratch memory, each column's buffer, and the spare buffer.
    memory: Vec<u64>,
    groups: Vec<Group>,
    columns: Vec<Column>,
    inputs: Vec<*const u8>,
    outputs: Vec<*mut u8>,
}

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static KEPT: Cell<Kept> = Cell::default();
}

/// The columns of one operand.
struct Group {
    walk: Walk,
    columns: Range<usize>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    /// An input that is the same in every row, so its buffer is filled once.
    Constant,
    /// An input that repeats after this many rows, as one that varies only by column does. One period and one more
    /// buffer's worth are copied once, after its buffer, so that any whole tiles can be found there.
    Periodic(usize),
    /// An input that the kernel reads once for each row of its block, with its stride in bytes.
    PerRow(isize),
    Output,
    /// An output that is counted or reduced, which exists only in its buffer.
    Unstored,
}

struct Column {
    /// Row 0 in the caller's memory.
    origin: *mut u8,
    buffer: *mut u8,
}

/// Rows that a column's buffer holds, a multiple of the kernel's lanes.
pub(super) fn buffered_rows(job: &Job<'_>) -> usize {
    let unstored_bytes = |output: &Operand| output.ty.size() * output.count();
    let row_bytes =
        job.operands().map(Bound::row_bytes).chain(job.unstored().iter().map(unstored_bytes)).sum::<usize>();
    (BUFFERED_BYTES / row_bytes.max(1)).clamp(1, MAX_BUFFERED_ROWS).next_multiple_of(job.cpu_code().lanes)
}

impl Kept {
    /// Lists the job's columns in the order that the kernel takes them, without their buffers.
    fn list_columns(&mut self, job: &Job<'_>, buffered_rows: usize) {
        self.groups.clear();
        self.columns.clear();
        for input in job.kernel.cpu_input_order().map(|position| job.input(position)) {
            let walk = job.batch.walk(input);
            let role = match walk.period() {
                _ if walk.is_constant() => Role::Constant,
                _ if input.per_row && job.kernel.cpu_one_lane.is_some() => {
                    Role::PerRow(input.stride_from_last(ROW_AXIS))
                }
                Some(period) if period <= buffered_rows => Role::Periodic(period),
                _ => Role::Input,
            };
            self.add(walk, role, (0..input.columns()).map(|column| input.column(column)));
        }
        for output in job.unstored() {
            let origins = std::iter::repeat_n(std::ptr::null_mut(), output.count());
            self.add(Walk::new(output.ty.size(), std::iter::empty()), Role::Unstored, origins);
        }
        for output in job.stored() {
            self.add(job.batch.walk(output), Role::Output, (0..output.columns()).map(|column| output.column(column)));
        }
    }

    fn add(&mut self, walk: Walk, role: Role, origins: impl Iterator<Item = *mut u8>) {
        let first = self.columns.len();
        self.columns.extend(origins.map(|origin| Column { origin, buffer: std::ptr::null_mut() }));
        if self.columns.len() > first {
            self.groups.push(Group { walk, columns: first..self.columns.len(), role });
        }
    }
}

impl Group {
    /// The bytes from one column's buffer to the next.
    fn pitch(&self, buffered_rows: usize) -> usize {
        let repeated = if let Role::Periodic(period) = self.role { period + buffered_rows } else { 0 };
        cache_friendly_pitch((buffered_rows + repeated) * self.walk.size)
    }
}

impl<'a> Worker<'a> {
    /// The batch must not be empty.
    pub fn new(job: &'a Job<'a>, path: CpuPath, tables: &'a Tables) -> Result<Self, Error> {
        let code = job.cpu_code();
        let buffered_rows = buffered_rows(job);
        let mut kept = KEPT.try_with(Cell::take).unwrap_or_default();
        kept.list_columns(job, buffered_rows);

        let buffer_bytes: usize =
            kept.groups.iter().map(|group| group.pitch(buffered_rows) * group.columns.len()).sum();
        let scratch_bytes = job.kernel.signature.scratch_bytes * code.lanes;
        // A cache line allows for aligning the start, and the spare buffer has a word for each row.
        let words = (CACHE_LINE + scratch_bytes + buffer_bytes) / size_of::<u64>() + buffered_rows;
        if kept.memory.len() < words {
            kept.memory = zeroed(words)?;
        }
        let scratch = kept.memory.as_mut_ptr().cast::<u8>().map_addr(|address| address.next_multiple_of(CACHE_LINE));
        let mut free = scratch.wrapping_add(scratch_bytes);
        for group in &kept.groups {
            let size = group.walk.size;
            for column in &mut kept.columns[group.columns.clone()] {
                column.buffer = free;
                // SAFETY: only rows of the batch are read, and the pitch allows for all that is written.
                unsafe {
                    match group.role {
                        Role::Constant => {
                            let rows = buffered_rows.min(job.batch.rows.next_multiple_of(code.lanes));
                            walk::copy(size, column.origin, 0, free, size as isize, rows);
                        }
                        Role::Periodic(period) => {
                            let rows = job.batch.rows.min(period + buffered_rows);
                            group.walk.gather(column.origin, 0..rows, free.add(buffered_rows * size));
                        }
                        _ => {}
                    }
                }
                free = free.wrapping_add(group.pitch(buffered_rows));
            }
        }

        Ok(Self {
            job,
            function: code.for_path(path),
            lanes: code.lanes,
            tables,
            buffered_rows,
            in_place: job.unstored().is_empty() && kept.groups.iter().all(|group| group.walk.is_contiguous()),
            kept,
            spare: free,
            scratch,
            true_rows: 0,
        })
    }

    /// Runs rows of the batch that no other thread runs, up to the first that is refused.
    ///
    /// In a reduction they must be no more than [`buffered_rows`], and are left in [`results`](Self::results).
    pub fn run(&mut self, rows: Range<usize>) -> Result<(), Refusal> {
        let tail = rows.end - rows.len() % self.lanes;
        let step = if self.in_place { rows.len().max(1) } else { self.buffered_rows };
        for start in (rows.start..tail).step_by(step) {
            self.run_tiles(start..tail.min(start + step), 0)?;
        }
        if tail < rows.end { self.run_tiles(tail..rows.end, (tail - rows.start) % self.buffered_rows) } else { Ok(()) }
    }

    /// Each column of the outputs that are not stored.
    pub fn results(&self) -> impl Iterator<Item = *mut u8> {
        let groups = self.kept.groups.iter().filter(|group| group.role == Role::Unstored);
        groups.flat_map(|group| &self.kept.columns[group.columns.clone()]).map(|column| column.buffer)
    }

    /// A buffer for [`buffered_rows`] elements of any size.
    pub fn spare(&self) -> *mut u8 {
        self.spare
    }

    /// Runs whole tiles, or less than one tile. They must fit in the buffers unless they are all in place.
    ///
    /// Outputs that are not stored go after the first `earlier_results` rows of their buffers.
    fn run_tiles(&mut self, rows: Range<usize>, earlier_results: usize) -> Result<(), Refusal> {
        let Kept { groups, columns, inputs, outputs, .. } = &mut self.kept;
        let len = rows.len();
        let padded = len.next_multiple_of(self.lanes);
        let offset_in_place = |group: &Group| match group.role {
            Role::Input | Role::Output if len == padded => group.walk.contiguous_offset(&rows),
            _ => None,
        };

        let width = self.job.arguments.width();
        inputs.clear();
        outputs.clear();
        for group in groups.iter() {
            let offset = offset_in_place(group);
            let size = group.walk.size;
            for &Column { origin, buffer } in &columns[group.columns.clone()] {
                let address = match (group.role, offset) {
                    (_, Some(offset)) => origin.wrapping_offset(offset),
                    (Role::Constant | Role::Output, _) => buffer,
                    (Role::Unstored, _) => buffer.wrapping_add(earlier_results * size),
                    (Role::PerRow(stride), _) => {
                        let block_rows = rows.start / width..rows.end.div_ceil(width);
                        let start = origin.wrapping_offset(block_rows.start as isize * stride);
                        if stride == size as isize {
                            start
                        } else {
                            // SAFETY: these rows of the block exist, and are no more than its elements here.
                            unsafe { walk::copy(size, start, stride, buffer, size as isize, block_rows.len()) };
                            buffer
                        }
                    }
                    (Role::Periodic(period), _) if len == padded => {
                        buffer.wrapping_add((self.buffered_rows + rows.start % period) * size)
                    }
                    // SAFETY: the rows are in the batch, and the buffer holds whole tiles of them.
                    // Padding repeats the last row, so it is refused only if that row is.
                    (Role::Input | Role::Periodic(_), _) => unsafe {
                        group.walk.gather(origin, rows.clone(), buffer);
                        walk::pad(size, buffer, len, padded);
                        buffer
                    },
                };
                match group.role {
                    Role::Input | Role::Constant | Role::Periodic(_) | Role::PerRow(_) => inputs.push(address),
                    Role::Output | Role::Unstored => outputs.push(address),
                }
            }
        }

        let tiles = CpuRows {
            count: padded,
            uniforms: self.job.uniforms,
            tables: &self.tables.tables,
            inputs,
            slice_lengths: &self.tables.slice_lengths,
            outputs,
            scratch: self.scratch,
            width,
            first_column: rows.start % width,
        };
        // SAFETY: a device holds only a path that the processor has. The job's operands match the kernel, each column
        // above is `padded` contiguous elements, and the outputs are exclusively borrowed and free of overlap.
        let outcome = unsafe { (self.function)(&tiles) };
        outcome.map_err(|refusal| Refusal { row: rows.start + refusal.row.min(len - 1), ..refusal })?;

        for group in groups.iter() {
            if group.role == Role::Output && offset_in_place(group).is_none() {
                for column in &columns[group.columns.clone()] {
                    // SAFETY: the kernel filled the buffer, and these rows are this thread's alone.
                    unsafe { group.walk.scatter(column.buffer, column.origin, rows.clone()) };
                }
            } else if group.role == Role::Unstored && self.job.is_counting() {
                // SAFETY: the kernel filled the buffer.
                self.true_rows += count_ones(unsafe { std::slice::from_raw_parts(outputs[0], len) });
            }
        }
        Ok(())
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
