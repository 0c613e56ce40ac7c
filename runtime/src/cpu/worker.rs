//! One thread's part in a call: presenting any rows to the kernel as whole tiles of contiguous columns.

use std::cell::Cell;
use std::ops::Range;

use crate::host_array::{cache_friendly_pitch, zeroed};
use crate::job::Job;
use crate::kernel::{CpuBlock, CpuFn, Refusal};
use crate::walk::{self, Walk};
use crate::{CpuPath, Error};

/// Bytes of all columns in a block that goes through scratch: well within a second-level cache.
const BLOCK_BYTES: usize = 128 << 10;
const MAX_BLOCK_ROWS: usize = 2048;

/// Runs rows of one job. A column that is contiguous over a block is used in place; any other goes through scratch.
pub(super) struct Worker<'a> {
    job: &'a Job<'a>,
    function: CpuFn,
    lanes: usize,
    tables: &'a Tables,
    /// Rows that a column of scratch holds, a multiple of the kernel's lanes.
    block_rows: usize,
    /// Whether whole tiles never need scratch.
    in_place: bool,
    scratch: Scratch,
    /// A column of scratch that no operand has, for elements of any size.
    spare: *mut u8,
    /// Where the rows of a tile keep their long arrays.
    tile_memory: *mut u8,
    /// In a counting job, the true rows so far.
    pub true_rows: u64,
}

/// What a thread keeps from call to call, so that only its first allocates.
#[derive(Default)]
struct Scratch {
    memory: Vec<u64>,
    operands: Vec<Group>,
    columns: Vec<Column>,
    inputs: Vec<*const u8>,
    outputs: Vec<*mut u8>,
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
    /// An input that is the same in every row, so its scratch is filled once.
    Constant,
    /// An input that repeats after this many rows, as one per column does. Any whole tiles of it can be found in a
    /// stretch that is filled once, after its scratch.
    Periodic(usize),
    /// An input that the kernel reads once for each row of its block, with its stride in bytes.
    PerRow(isize),
    Output,
    /// An output that is counted or reduced, which exists only in scratch.
    Unstored,
}

struct Column {
    /// Row 0 in the caller's memory.
    home: *mut u8,
    scratch: *mut u8,
}

/// Each table's address and length.
#[derive(Default)]
pub(super) struct Tables(Vec<(*const u8, usize)>);

// SAFETY: the addresses are only read from, but for records, of which each row writes its own.
unsafe impl Sync for Tables {}

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static SCRATCH: Cell<Scratch> = Cell::default();
    static TABLES: Cell<Tables> = Cell::default();
}

/// Calls `run` with the job's tables, copying any that is not row-major.
pub(super) fn with_tables<R>(job: &Job<'_>, run: impl FnOnce(&Tables) -> Result<R, Error>) -> Result<R, Error> {
    let (mut tables, mut copies) = (TABLES.try_with(Cell::take).unwrap_or_default(), Vec::new());
    tables.0.clear();
    for table in job.tables() {
        tables.0.push((table.row_major_table(&mut copies)?, table.view.shape()[0]));
    }
    tables.0.extend(job.slice_lengths().map(|len| (std::ptr::null(), len)));
    let result = run(&tables);
    let _ = TABLES.try_with(|cell| cell.set(tables));
    result
}

/// Rows that a column of scratch holds, a multiple of the kernel's lanes.
pub(super) fn block_rows(job: &Job<'_>) -> usize {
    let operands = job.kernel.inputs.iter().chain(job.kernel.outputs);
    let row_bytes: usize = operands.map(|operand| operand.size * operand.dims.iter().product::<usize>()).sum();
    let row_bytes = row_bytes + 8 * job.slice_lengths().sum::<usize>();
    (BLOCK_BYTES / row_bytes.max(1)).clamp(1, MAX_BLOCK_ROWS).next_multiple_of(job.cpu_code().lanes)
}

impl<'a> Worker<'a> {
    /// The batch must not be empty.
    pub fn new(job: &'a Job<'a>, path: CpuPath, tables: &'a Tables) -> Result<Self, Error> {
        let (code, block_rows) = (job.cpu_code(), block_rows(job));
        let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        scratch.operands.clear();
        let mut end = 0;
        let mut add = |walk, role, count: usize| {
            if count > 0 {
                scratch.operands.push(Group { walk, columns: end..end + count, role });
                end += count;
            }
        };
        let reads_by_row = job.kernel.block.as_ref().is_some_and(|code| code.lanes == 1);
        for input in job.inputs() {
            let walk = job.batch.walk(input);
            let role = match walk.period() {
                _ if walk.is_constant() => Role::Constant,
                _ if reads_by_row && input.per_row => Role::PerRow(input.view.stride(0)),
                Some(period) if period <= block_rows => Role::Periodic(period),
                _ => Role::Input,
            };
            add(walk, role, input.columns());
        }
        for output in job.unstored() {
            add(Walk::new(output.size, std::iter::empty()), Role::Unstored, output.dims.iter().product());
        }
        job.outputs().for_each(|output| add(job.batch.walk(output), Role::Output, output.columns()));

        let pitch = |group: &Group| {
            let stretch = if let Role::Periodic(period) = group.role { period + block_rows } else { 0 };
            cache_friendly_pitch((block_rows + stretch) * group.walk.size)
        };
        let bytes: usize = scratch.operands.iter().map(|group| pitch(group) * group.columns.len()).sum();
        let tile_bytes = job.kernel.memory * code.lanes;
        let words = (64 + tile_bytes + bytes) / 8 + block_rows;
        if scratch.memory.len() < words {
            scratch.memory = zeroed(words)?;
        }
        let tile_memory = scratch.memory.as_mut_ptr().cast::<u8>().map_addr(|address| address.next_multiple_of(64));
        let mut free = tile_memory.wrapping_add(tile_bytes);
        let mut homes = job.operands().flat_map(|operand| (0..operand.columns()).map(move |at| operand.column(at)));
        scratch.columns.clear();
        for group in &scratch.operands {
            let (walk, size) = (&group.walk, group.walk.size);
            for _ in group.columns.clone() {
                let home = if group.role == Role::Unstored { None } else { homes.next() }.unwrap_or_default();
                // SAFETY: only rows of the batch are read, and the pitch leaves room for what is written.
                unsafe {
                    match group.role {
                        Role::Constant => {
                            let rows = block_rows.min(job.batch.rows.next_multiple_of(code.lanes));
                            walk::copy(size, home, 0, free, size as isize, rows);
                        }
                        Role::Periodic(period) => {
                            walk.gather(home, 0..job.batch.rows.min(period + block_rows), free.add(block_rows * size));
                        }
                        _ => {}
                    }
                }
                scratch.columns.push(Column { home, scratch: free });
                free = free.wrapping_add(pitch(group));
            }
        }

        let in_place = job.unstored().is_empty() && scratch.operands.iter().all(|group| group.walk.is_contiguous());
        let (function, lanes) = (path.select(code), code.lanes);
        Ok(Self { job, function, lanes, tables, block_rows, in_place, scratch, spare: free, tile_memory, true_rows: 0 })
    }

    /// Runs rows of the batch that no other thread runs, up to the first that is refused.
    ///
    /// In a reduction they must be no more than [`block_rows`], and are left in [`results`](Self::results).
    pub fn run(&mut self, rows: Range<usize>) -> Result<(), Refusal> {
        let tail = rows.end - rows.len() % self.lanes;
        let step = if self.in_place { rows.len().max(1) } else { self.block_rows };
        for start in (rows.start..tail).step_by(step) {
            self.block(start..tail.min(start + step), 0)?;
        }
        if tail < rows.end { self.block(tail..rows.end, (tail - rows.start) % self.block_rows) } else { Ok(()) }
    }

    /// Each column of the outputs that are not stored.
    pub fn results(&self) -> impl Iterator<Item = *mut u8> {
        let groups = self.scratch.operands.iter().filter(|group| group.role == Role::Unstored);
        groups.flat_map(|group| &self.scratch.columns[group.columns.clone()]).map(|column| column.scratch)
    }

    /// Room for [`block_rows`] elements of any size.
    pub fn spare(&self) -> *mut u8 {
        self.spare
    }

    /// Runs whole tiles, or less than one tile. They must fit in scratch unless they are all in place.
    /// Outputs that are not stored go after the first `kept` rows of their scratch.
    fn block(&mut self, rows: Range<usize>, kept: usize) -> Result<(), Refusal> {
        let Scratch { operands, columns, inputs, outputs, .. } = &mut self.scratch;
        let (len, padded) = (rows.len(), rows.len().next_multiple_of(self.lanes));
        let in_place = |group: &Group| match group.role {
            Role::Input | Role::Output if len == padded => group.walk.contiguous_offset(&rows),
            _ => None,
        };

        let width = self.job.width();
        inputs.clear();
        outputs.clear();
        for group in operands.iter() {
            let (offset, size) = (in_place(group), group.walk.size);
            for &Column { home, scratch } in &columns[group.columns.clone()] {
                let address = match (group.role, offset) {
                    (_, Some(offset)) => home.wrapping_offset(offset),
                    (Role::Constant | Role::Output, _) => scratch,
                    (Role::Unstored, _) => scratch.wrapping_add(kept * size),
                    (Role::PerRow(stride), _) => {
                        let (first, end) = (rows.start / width, rows.end.div_ceil(width));
                        let start = home.wrapping_offset(first as isize * stride);
                        if stride == size as isize {
                            start
                        } else {
                            // SAFETY: these rows of the block exist, and are no more than its elements here.
                            unsafe { walk::copy(size, start, stride, scratch, size as isize, end - first) };
                            scratch
                        }
                    }
                    (Role::Periodic(period), _) if len == padded => {
                        scratch.wrapping_add((self.block_rows + rows.start % period) * size)
                    }
                    // SAFETY: the rows are in the batch, and the column of scratch has room for the padded block.
                    // Padding repeats the last row, so it is refused only if that row is.
                    (Role::Input | Role::Periodic(_), _) => unsafe {
                        group.walk.gather(home, rows.clone(), scratch);
                        if len < padded {
                            let end = scratch.add(len * size);
                            walk::copy(size, end.sub(size), 0, end, size as isize, padded - len);
                        }
                        scratch
                    },
                };
                match group.role {
                    Role::Input | Role::Constant | Role::Periodic(_) | Role::PerRow(_) => inputs.push(address),
                    Role::Output | Role::Unstored => outputs.push(address),
                }
            }
        }

        let (uniforms, tables, memory) = (self.job.uniforms, &self.tables.0, self.tile_memory);
        let first_column = rows.start % width;
        let block = CpuBlock { rows: padded, width, first_column, uniforms, tables, inputs, outputs, memory };
        // SAFETY: a device holds only a path that the processor has. The job's operands match the kernel, each column
        // above is `padded` contiguous elements, and the outputs are exclusively borrowed and free of overlap.
        unsafe { (self.function)(&block) }
            .map_err(|refusal| Refusal { row: rows.start + refusal.row.min(len - 1), ..refusal })?;

        for group in operands.iter() {
            let columns = &columns[group.columns.clone()];
            if group.role == Role::Output && in_place(group).is_none() {
                for column in columns {
                    // SAFETY: the kernel filled the scratch, and these rows are this thread's alone.
                    unsafe { group.walk.scatter(column.scratch, column.home, rows.clone()) };
                }
            } else if group.role == Role::Unstored && self.job.is_counting() {
                // SAFETY: the kernel filled the scratch.
                self.true_rows += count_ones(unsafe { std::slice::from_raw_parts(outputs[0], len) });
            }
        }
        Ok(())
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let _ = SCRATCH.try_with(|cell| cell.set(std::mem::take(&mut self.scratch)));
    }
}

/// Sums bytes that are 0 or 1, in runs short enough to be added as bytes, a vector at a time.
fn count_ones(mask: &[u8]) -> u64 {
    mask.chunks(128).map(|run| u64::from(run.iter().sum::<u8>())).sum()
}
