//! Copying some rows of all of an array's columns to and from a buffer, in which each column is contiguous.
//!
//! An array may have a hundred thousand columns and only one row, so nothing here costs a call for each column.

use std::ops::Range;

use super::Bound;
use super::host::prefetch;
use super::walk::{self, Walk};

/// With fewer columns than this, each is copied on its own.
const MANY_COLUMNS: usize = 8;

/// The rows that are copied together across the columns. In a buffer of `f64` they are one cache line.
const BLOCK_ROWS: usize = 8;

/// How many rows ahead a row-major array is prefetched. A processor cannot foresee reads that go down a block of rows.
const PREFETCHED_ROWS: usize = 2 * BLOCK_ROWS;

/// Columns that are each contiguous, and evenly spaced.
#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub address: *mut u8,
    /// The bytes from one column to the next.
    pub pitch: usize,
}

/// A matrix in memory, with its strides in bytes.
#[derive(Clone, Copy)]
struct Strided {
    address: *mut u8,
    down: isize,
    across: isize,
}

/// Consecutive columns of an array that are evenly spaced, and the same columns of a buffer.
struct Panel {
    origin: *mut u8,
    across: isize,
    columns: usize,
    buffer: Buffer,
}

impl Bound<'_> {
    /// Copies `rows`, as `walk` numbers them, to the start of each column of a buffer.
    ///
    /// # Safety
    ///
    /// The walk must be over this array, in host memory. The buffer must be aligned, apart from it, and large enough.
    pub unsafe fn gather(self, walk: &Walk, rows: Range<usize>, buffer: Buffer) {
        for panel in self.panels(buffer) {
            if panel.columns < MANY_COLUMNS {
                for (column, packed) in panel.each_column() {
                    // SAFETY: as the caller promises.
                    unsafe { walk.gather(column, rows.clone(), packed) };
                }
                continue;
            }
            walk.for_each_run(rows.clone(), |run| {
                let [array, packed] = panel.matrices(walk, &run);
                // SAFETY: each run lies within `rows`, for which the caller vouches.
                unsafe { copy_matrix(walk.size, array, packed, run.len, panel.columns) };
            });
        }
    }

    /// The reverse of [`gather`](Self::gather).
    ///
    /// # Safety
    ///
    /// As for `gather`, and those rows must be writable by this thread alone.
    pub unsafe fn scatter(self, walk: &Walk, rows: Range<usize>, buffer: Buffer) {
        for panel in self.panels(buffer) {
            walk.for_each_run(rows.clone(), |run| {
                let [array, packed] = panel.matrices(walk, &run);
                // SAFETY: each run lies within `rows`, for which the caller vouches.
                unsafe { copy_matrix(walk.size, packed, array, run.len, panel.columns) };
            });
        }
    }

    /// All the columns as one panel if they are evenly spaced, and otherwise a panel for each run of the last axis.
    fn panels(self, buffer: Buffer) -> impl Iterator<Item = Panel> {
        let (columns, across) = match self.column_stride() {
            Some(stride) => (self.columns(), stride),
            None => (self.dims[self.dims.len() - 1], self.dim_strides().next_back().unwrap_or(0)),
        };
        (0..self.columns()).step_by(columns.max(1)).map(move |first| Panel {
            origin: if first == 0 { self.view.origin() } else { self.column(first) },
            across,
            columns,
            buffer: buffer.skipping(first * buffer.pitch),
        })
    }
}

impl Panel {
    /// The address of each column in the array, and in the buffer.
    fn each_column(&self) -> impl Iterator<Item = (*mut u8, *mut u8)> {
        (0..self.columns).map(|column| {
            let in_array = self.origin.wrapping_offset(column as isize * self.across);
            (in_array, self.buffer.column(column))
        })
    }

    /// The rows of a run in the array, and in the buffer.
    fn matrices(&self, walk: &Walk, run: &walk::Run) -> [Strided; 2] {
        let array =
            Strided { address: self.origin.wrapping_offset(run.offset), down: walk.step(), across: self.across };
        [array, self.buffer.starting_at(run.rows_before, walk.size)]
    }
}

impl Buffer {
    /// One without memory.
    pub const NONE: Self = Self { address: std::ptr::dangling_mut::<u64>().cast(), pitch: 0 };

    /// The start of a column.
    pub fn column(self, column: usize) -> *mut u8 {
        self.address.wrapping_add(column * self.pitch)
    }

    /// The same columns, without their first bytes.
    pub fn skipping(self, bytes: usize) -> Self {
        Self { address: self.address.wrapping_add(bytes), ..self }
    }

    /// Repeats the last of `len` rows, at least one, until there are `padded`.
    ///
    /// # Safety
    ///
    /// The buffer must be aligned, have so many columns of elements of `size` bytes, and have room for `padded` rows.
    pub unsafe fn pad(self, size: usize, columns: usize, len: usize, padded: usize) {
        if len < padded {
            let last = Strided { down: 0, ..self.starting_at(len - 1, size) };
            // SAFETY: as the caller promises.
            unsafe { copy_matrix(size, last, self.starting_at(len, size), padded - len, columns) };
        }
    }

    fn starting_at(self, row: usize, size: usize) -> Strided {
        Strided { address: self.address.wrapping_add(row * size), down: size as isize, across: self.pitch as isize }
    }
}

impl Strided {
    fn at<T>(self, row: usize, column: usize) -> *mut T {
        self.address.wrapping_offset(row as isize * self.down + column as isize * self.across).cast()
    }
}

/// Copies at least one row and one column of elements of `size` bytes.
///
/// # Safety
///
/// The elements of both matrices must be valid, aligned and apart.
unsafe fn copy_matrix(size: usize, from: Strided, to: Strided, rows: usize, columns: usize) {
    let has_long_columns = from.down == to.down && rows >= BLOCK_ROWS * BLOCK_ROWS;
    // SAFETY: as the caller promises. Elements have no padding, so they can be moved as integers of their size.
    unsafe {
        if rows == 1 {
            walk::copy(size, from.address, from.across, to.address, to.across, columns);
        } else if columns < MANY_COLUMNS || has_long_columns {
            (0..columns)
                .for_each(|column| walk::copy(size, from.at(0, column), from.down, to.at(0, column), to.down, rows));
        } else {
            match size {
                1 => copy_blocks::<u8>(from, to, rows, columns),
                2 => copy_blocks::<u16>(from, to, rows, columns),
                4 => copy_blocks::<u32>(from, to, rows, columns),
                _ => copy_blocks::<u64>(from, to, rows, columns),
            }
        }
    }
}

/// Takes a few rows at a time across all the columns, so that neither side leaves a cache line half used.
///
/// # Safety
///
/// As for [`copy_matrix`], and `T` must have the size of an element.
unsafe fn copy_blocks<T: Copy>(from: Strided, to: Strided, rows: usize, columns: usize) {
    let array = if to.down == size_of::<T>() as isize { from } else { to };
    let whole_rows = rows - rows % BLOCK_ROWS;
    for first in (0..whole_rows).step_by(BLOCK_ROWS) {
        for column in 0..columns {
            // One column of a block is as many elements as this passes over.
            prefetch(array.at(first + PREFETCHED_ROWS, column * BLOCK_ROWS));
            // SAFETY: these elements are in both matrices.
            unsafe {
                let block: [T; BLOCK_ROWS] = std::array::from_fn(|row| from.at::<T>(first + row, column).read());
                if to.down == size_of::<T>() as isize {
                    to.at::<[T; BLOCK_ROWS]>(first, column).write(block);
                } else {
                    (0..BLOCK_ROWS).for_each(|row| to.at::<T>(first + row, column).write(block[row]));
                }
            }
        }
    }
    if whole_rows < rows {
        for column in 0..columns {
            // SAFETY: these elements are in both matrices.
            (whole_rows..rows)
                .for_each(|row| unsafe { to.at::<T>(row, column).write(from.at::<T>(row, column).read()) });
        }
    }
}
