//! One thread's part in a call: presenting any rows to the kernel as whole tiles of contiguous columns.

use std::cell::Cell;
use std::ops::Range;

use crate::call::Job;
use crate::host_array::{cache_friendly_pitch, zeroed};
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
    tables: &'a Tables,
    /// Rows that a column of scratch holds, a multiple of the kernel's lanes.
    block_rows: usize,
    /// Whether whole tiles never need scratch.
    in_place: bool,
    scratch: Scratch,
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
    Output,
    /// The output of a counting job, which exists only in scratch.
    Mask,
}

struct Column {
    /// Row 0 in the caller's memory.
    home: *mut u8,
    scratch: *mut u8,
}

/// Each table's address and length.
#[derive(Default)]
pub(super) struct Tables(Vec<(*const u8, usize)>);

// SAFETY: the addresses are only read from.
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
    let result = run(&tables);
    let _ = TABLES.try_with(|cell| cell.set(tables));
    result
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>, path: CpuPath, tables: &'a Tables) -> Result<Self, Error> {
        let (kernel, lanes) = (job.kernel, job.kernel.cpu.lanes);
        let operands =
            || kernel.inputs.iter().chain(kernel.outputs).map(|it| (it.size, it.dims.iter().product::<usize>()));
        let row_bytes: usize = operands().map(|(size, columns)| size * columns).sum();
        let block_rows = (BLOCK_BYTES / row_bytes.max(1)).clamp(1, MAX_BLOCK_ROWS).next_multiple_of(lanes);
        let pitch = |size: usize| cache_friendly_pitch(block_rows * size);

        let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        let words = (64 + operands().map(|(size, columns)| pitch(size) * columns).sum::<usize>()) / 8;
        if scratch.memory.len() < words {
            scratch.memory = zeroed(words)?;
        }
        let mut free = scratch.memory.as_mut_ptr().cast::<u8>().map_addr(|address| address.next_multiple_of(64));
        scratch.operands.clear();
        scratch.columns.clear();
        for (i, operand) in job.operands().enumerate().filter(|(_, operand)| operand.columns() > 0) {
            let (walk, first) = (job.batch.walk(operand), scratch.columns.len());
            let role = match i < kernel.inputs.len() {
                true if walk.is_constant() => Role::Constant,
                true => Role::Input,
                false => Role::Output,
            };
            for home in (0..operand.columns()).map(|column| operand.column(column)) {
                if role == Role::Constant {
                    let rows = block_rows.min(job.batch.rows.next_multiple_of(lanes));
                    // SAFETY: the batch is not empty, so row 0 exists, and the column of scratch has `block_rows`.
                    unsafe { walk::copy(walk.size, home, 0, free, walk.size as isize, rows) };
                }
                scratch.columns.push(Column { home, scratch: free });
                free = free.wrapping_add(pitch(walk.size));
            }
            scratch.operands.push(Group { walk, columns: first..scratch.columns.len(), role });
        }
        if job.counting {
            let first = scratch.columns.len();
            scratch.columns.push(Column { home: std::ptr::null_mut(), scratch: free });
            let walk = Walk::new(1, std::iter::empty());
            scratch.operands.push(Group { walk, columns: first..first + 1, role: Role::Mask });
        }

        let in_place = !job.counting && scratch.operands.iter().all(|group| group.walk.is_contiguous());
        let function = path.select(&kernel.cpu);
        Ok(Self { job, function, tables, block_rows, in_place, scratch, true_rows: 0 })
    }

    /// Runs rows of the batch that no other thread runs, up to the first that is refused.
    pub fn run(&mut self, rows: Range<usize>) -> Result<(), Refusal> {
        let tail = rows.end - rows.len() % self.job.kernel.cpu.lanes;
        let step = if self.in_place { rows.len().max(1) } else { self.block_rows };
        for start in (rows.start..tail).step_by(step) {
            self.block(start..tail.min(start + step))?;
        }
        if tail < rows.end { self.block(tail..rows.end) } else { Ok(()) }
    }

    /// Runs whole tiles, or less than one tile. They must fit in scratch unless they are all in place.
    fn block(&mut self, rows: Range<usize>) -> Result<(), Refusal> {
        let Scratch { operands, columns, inputs, outputs, .. } = &mut self.scratch;
        let (len, padded) = (rows.len(), rows.len().next_multiple_of(self.job.kernel.cpu.lanes));
        let in_place = |group: &Group| match group.role {
            Role::Input | Role::Output if len == padded => group.walk.contiguous_offset(&rows),
            _ => None,
        };

        inputs.clear();
        outputs.clear();
        for group in operands.iter() {
            let (offset, size) = (in_place(group), group.walk.size);
            for &Column { home, scratch } in &columns[group.columns.clone()] {
                if group.role == Role::Input && offset.is_none() {
                    // SAFETY: the rows are in the batch, and the column of scratch has room for the padded block.
                    // Padding repeats the last row, so it is refused only if that row is.
                    unsafe {
                        group.walk.gather(home, rows.clone(), scratch);
                        if len < padded {
                            let end = scratch.add(len * size);
                            walk::copy(size, end.sub(size), 0, end, size as isize, padded - len);
                        }
                    }
                }
                let address = offset.map_or(scratch, |offset| home.wrapping_offset(offset));
                match group.role {
                    Role::Input | Role::Constant => inputs.push(address),
                    Role::Output | Role::Mask => outputs.push(address),
                }
            }
        }

        let (uniforms, tables) = (self.job.uniforms, &self.tables.0);
        // SAFETY: a device holds only a path that the processor has. The job's operands match the kernel, each column
        // above is `padded` contiguous elements, and the outputs are exclusively borrowed and free of overlap.
        unsafe {
            (self.function)(&CpuBlock { rows: padded, uniforms, tables, inputs, outputs, width: 0, first_column: 0 })
        }
        .map_err(|refusal| Refusal { row: rows.start + refusal.row.min(len - 1), ..refusal })?;

        for group in operands.iter() {
            let columns = &columns[group.columns.clone()];
            if group.role == Role::Output && in_place(group).is_none() {
                for column in columns {
                    // SAFETY: the kernel filled the scratch, and these rows are this thread's alone.
                    unsafe { group.walk.scatter(column.scratch, column.home, rows.clone()) };
                }
            } else if group.role == Role::Mask {
                // SAFETY: the kernel filled the scratch.
                self.true_rows += count_ones(unsafe { std::slice::from_raw_parts(columns[0].scratch, len) });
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
