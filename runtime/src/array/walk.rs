//! Visiting one strided column in row order, and copying it to and from contiguous memory.

use std::ops::Range;

use rowjet_abi::MAX_RANK;

/// How to reach each row of a column from its row 0: a few nested axes, the fastest first.
///
/// A *run* is some consecutive rows that differ only along the fastest axis, and so are evenly spaced.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Walk {
    /// Bytes in one element.
    pub size: usize,
    /// At least 1.
    rank: usize,
    extents: [usize; MAX_RANK],
    /// In bytes.
    strides: [isize; MAX_RANK],
}

/// Where a row is.
struct Position {
    /// Its index along each axis.
    index: [usize; MAX_RANK],
    /// The bytes from row 0.
    offset: isize,
}

/// One run, among some rows that are being copied.
pub(super) struct Run {
    /// The bytes from row 0 to its first row.
    pub offset: isize,
    /// How many of the rows come before it.
    pub rows_before: usize,
    pub len: usize,
}

impl Walk {
    /// From at most [`MAX_RANK`] non-zero extents with their strides in bytes, fastest first.
    ///
    /// Axes of extent 1 are dropped, and an axis is merged with the one before if it [continues] it.
    pub fn new(size: usize, axes: impl Iterator<Item = (usize, isize)>) -> Self {
        let mut walk = Self { size, rank: 0, extents: [1; MAX_RANK], strides: [size as isize; MAX_RANK] };
        for (extent, stride) in axes.filter(|&(extent, _)| extent != 1) {
            match walk.rank.checked_sub(1) {
                Some(last) if continues(walk.extents[last], walk.strides[last], stride) => walk.extents[last] *= extent,
                _ => {
                    walk.extents[walk.rank] = extent;
                    walk.strides[walk.rank] = stride;
                    walk.rank += 1;
                }
            }
        }
        // A single row counts as a contiguous axis of extent 1.
        walk.rank = walk.rank.max(1);
        walk
    }

    pub fn is_contiguous(&self) -> bool {
        self.rank == 1 && self.strides[0] == self.size as isize
    }

    /// The bytes from one row of a run to the next.
    pub fn step(&self) -> isize {
        self.strides[0]
    }

    /// Whether all the rows are one run.
    pub fn is_evenly_spaced(&self) -> bool {
        self.rank == 1
    }

    /// Whether every row is the same element.
    pub fn is_constant(&self) -> bool {
        self.rank == 1 && self.strides[0] == 0
    }

    /// After how many rows the column repeats, if its slowest axis is broadcast and others are not.
    pub fn period(&self) -> Option<usize> {
        let slowest = self.rank - 1;
        let repeats = slowest > 0 && self.strides[slowest] == 0;
        repeats.then(|| self.extents[..slowest].iter().product())
    }

    /// The offset of the first of `rows`, if they lie side by side.
    pub fn contiguous_offset(&self, rows: &Range<usize>) -> Option<isize> {
        if self.is_contiguous() {
            return Some((rows.start * self.size) as isize);
        }
        let in_one_run = rows.start % self.extents[0] + rows.len() <= self.extents[0];
        (self.strides[0] == self.size as isize && in_one_run).then(|| self.locate(rows.start).offset)
    }

    /// Copies `rows` of the column at `column` to `packed`.
    ///
    /// # Safety
    ///
    /// Those rows must be readable, `packed` must be able to hold them, and both must be aligned and apart.
    pub unsafe fn gather(&self, column: *const u8, rows: Range<usize>, packed: *mut u8) {
        if self.rank == 2 && self.strides[0] == 0 {
            // SAFETY: as the caller promises. Elements have no padding, so they can be moved as integers of their size.
            return unsafe {
                match self.size {
                    1 => self.gather_repeated::<u8>(column, rows, packed),
                    2 => self.gather_repeated::<u16>(column.cast(), rows, packed.cast()),
                    4 => self.gather_repeated::<u32>(column.cast(), rows, packed.cast()),
                    _ => self.gather_repeated::<u64>(column.cast(), rows, packed.cast()),
                }
            };
        }
        self.for_each_run(rows, |run| {
            // SAFETY: each run lies within `rows`, for which the caller vouches.
            unsafe {
                let from = column.offset(run.offset);
                let to = packed.add(run.rows_before * self.size);
                copy(self.size, from, self.strides[0], to, self.size as isize, run.len);
            }
        });
    }

    /// Copies from `packed` to `rows` of the column at `column`.
    ///
    /// # Safety
    ///
    /// Those rows must be writable by this thread alone, `packed` must hold them, and both must be aligned and apart.
    #[cfg(feature = "cuda")]
    pub unsafe fn scatter(&self, packed: *const u8, column: *mut u8, rows: Range<usize>) {
        self.for_each_run(rows, |run| {
            // SAFETY: each run lies within `rows`, for which the caller vouches.
            unsafe {
                let from = packed.add(run.rows_before * self.size);
                let to = column.offset(run.offset);
                copy(self.size, from, self.size as isize, to, self.strides[0], run.len);
            }
        });
    }

    /// A faster [`gather`](Self::gather) for a column in which each element is repeated for a whole run of rows.
    ///
    /// # Safety
    ///
    /// As for `gather`. The walk must have two axes, the faster of stride 0, and `T` must have the size of an element.
    unsafe fn gather_repeated<T: Copy>(&self, column: *const T, rows: Range<usize>, packed: *mut T) {
        let times = self.extents[0];
        let stride = self.strides[1];
        // The rows are the end of one run, then some whole runs, and then the start of another.
        let head = (rows.start.next_multiple_of(times) - rows.start).min(rows.len());
        let first_whole = rows.start.div_ceil(times);
        let whole_runs = (rows.len() - head) / times;
        let tail_start = head + whole_runs * times;

        // SAFETY: only elements that serve some of `rows` are read, and only those rows are written.
        let fill = |element: usize, start: usize, len: usize| unsafe {
            let value = column.byte_offset(element as isize * stride).read();
            (start..start + len).for_each(|row| packed.add(row).write(value));
        };
        // Short runs are fast only if the compiler knows their length.
        match times {
            2 => (0..whole_runs).for_each(|run| fill(first_whole + run, head + run * 2, 2)),
            3 => (0..whole_runs).for_each(|run| fill(first_whole + run, head + run * 3, 3)),
            4 => (0..whole_runs).for_each(|run| fill(first_whole + run, head + run * 4, 4)),
            _ => (0..whole_runs).for_each(|run| fill(first_whole + run, head + run * times, times)),
        }
        if head > 0 {
            fill(first_whole - 1, 0, head);
        }
        if tail_start < rows.len() {
            fill(first_whole + whole_runs, tail_start, rows.len() - tail_start);
        }
    }

    fn locate(&self, mut row: usize) -> Position {
        let mut position = Position { index: [0; MAX_RANK], offset: 0 };
        for (axis, index) in position.index.iter_mut().enumerate().take(self.rank) {
            *index = row % self.extents[axis];
            row /= self.extents[axis];
            position.offset += *index as isize * self.strides[axis];
        }
        position
    }

    /// Cuts `rows` into the fewest runs, and visits them in order.
    pub(super) fn for_each_run(&self, rows: Range<usize>, mut visit: impl FnMut(Run)) {
        let Position { mut index, mut offset } = self.locate(rows.start);
        let mut rows_before = 0;
        while rows_before < rows.len() {
            let len = (self.extents[0] - index[0]).min(rows.len() - rows_before);
            visit(Run { offset, rows_before, len });
            rows_before += len;

            // Go back to the start of the fastest axis, and advance the slower ones as an odometer does.
            offset -= index[0] as isize * self.strides[0];
            index[0] = 0;
            for (axis, index) in index.iter_mut().enumerate().take(self.rank).skip(1) {
                if *index + 1 < self.extents[axis] {
                    *index += 1;
                    offset += self.strides[axis];
                    break;
                }
                offset -= *index as isize * self.strides[axis];
                *index = 0;
            }
        }
    }
}

/// Whether an axis of stride `next` carries on where an axis of `extent` and `stride` stops.
pub(crate) fn continues(extent: usize, stride: isize, next: isize) -> bool {
    stride.checked_mul(extent as isize) == Some(next)
}

/// Copies `len` elements of `size` bytes, at least one, between two strides in bytes.
///
/// # Safety
///
/// Both sequences must be valid, aligned and apart.
#[inline]
pub(crate) unsafe fn copy(size: usize, from: *const u8, from_step: isize, to: *mut u8, to_step: isize, len: usize) {
    /// The same, for elements of the type `T`.
    #[inline]
    unsafe fn typed<T: Copy>(from: *const T, from_step: isize, to: *mut T, to_step: isize, len: usize) {
        let size = size_of::<T>() as isize;
        // SAFETY: every branch touches exactly the elements for which the caller vouches.
        unsafe {
            if from_step == size && to_step == size {
                to.copy_from_nonoverlapping(from, len);
            } else if from_step == 0 && to_step == size {
                let value = from.read();
                (0..len).for_each(|i| to.add(i).write(value));
            } else {
                for i in 0..len as isize {
                    let value = from.byte_offset(i * from_step).read();
                    to.byte_offset(i * to_step).write(value);
                }
            }
        }
    }
    // SAFETY: as the caller promises. Elements have no padding, so they can be moved as integers of their size.
    unsafe {
        match size {
            1 => typed::<u8>(from, from_step, to, to_step, len),
            2 => typed::<u16>(from.cast(), from_step, to.cast(), to_step, len),
            4 => typed::<u32>(from.cast(), from_step, to.cast(), to_step, len),
            _ => typed::<u64>(from.cast(), from_step, to.cast(), to_step, len),
        }
    }
}
