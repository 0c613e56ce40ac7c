//! Visiting one strided column in row order, and copying it to and from contiguous memory.

use std::ops::Range;

use rowjet_abi::MAX_RANK;

/// How to reach each row of a column from its row 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Walk {
    /// Bytes in one element.
    pub size: usize,
    rank: usize,
    extents: [usize; MAX_RANK],
    strides: [isize; MAX_RANK],
}

impl Walk {
    /// From at most [`MAX_RANK`] non-zero extents with their strides in bytes, fastest first.
    pub fn new(size: usize, axes: impl Iterator<Item = (usize, isize)>) -> Self {
        let mut walk = Self { size, rank: 0, extents: [1; MAX_RANK], strides: [size as isize; MAX_RANK] };
        for (extent, stride) in axes.filter(|&(extent, _)| extent != 1) {
            match walk.rank.checked_sub(1) {
                Some(last) if continues(walk.extents[last], walk.strides[last], stride) => walk.extents[last] *= extent,
                _ => {
                    (walk.extents[walk.rank], walk.strides[walk.rank]) = (extent, stride);
                    walk.rank += 1;
                }
            }
        }
        walk.rank = walk.rank.max(1);
        walk
    }

    pub fn is_contiguous(&self) -> bool {
        self.rank == 1 && self.strides[0] == self.size as isize
    }

    /// Whether every row is the same element.
    pub fn is_constant(&self) -> bool {
        self.rank == 1 && self.strides[0] == 0
    }

    /// After how many rows the column repeats, if its slowest axis is broadcast and others are not.
    pub fn period(&self) -> Option<usize> {
        (self.rank > 1 && self.strides[self.rank - 1] == 0).then(|| self.extents[..self.rank - 1].iter().product())
    }

    /// The offset of the first of `rows`, if they lie side by side.
    pub fn contiguous_offset(&self, rows: &Range<usize>) -> Option<isize> {
        if self.is_contiguous() {
            return Some((rows.start * self.size) as isize);
        }
        let in_one_run = rows.start % self.extents[0] + rows.len() <= self.extents[0];
        (self.strides[0] == self.size as isize && in_one_run).then(|| self.locate(rows.start).1)
    }

    /// Copies `rows` of the column at `column` to `packed`.
    ///
    /// # Safety
    ///
    /// Those rows must be readable, `packed` must have room for them, and both must be aligned and apart.
    pub unsafe fn gather(&self, column: *const u8, rows: Range<usize>, packed: *mut u8) {
        // SAFETY: as the caller promises. Elements have no padding, so they can be moved as integers of their size.
        unsafe {
            match (self.rank, self.strides[0], self.size) {
                (2, 0, 1) => return self.repeat::<u8>(column, rows, packed),
                (2, 0, 2) => return self.repeat::<u16>(column.cast(), rows, packed.cast()),
                (2, 0, 4) => return self.repeat::<u32>(column.cast(), rows, packed.cast()),
                (2, 0, _) => return self.repeat::<u64>(column.cast(), rows, packed.cast()),
                _ => {}
            }
        }
        self.for_each_run(rows, |offset, done, len| {
            // SAFETY: each run lies within `rows`, for which the caller vouches.
            unsafe {
                let (from, to) = (column.offset(offset), packed.add(done * self.size));
                copy(self.size, from, self.strides[0], to, self.size as isize, len);
            }
        });
    }

    /// Copies from `packed` to `rows` of the column at `column`.
    ///
    /// # Safety
    ///
    /// Those rows must be writable by this thread alone, `packed` must hold them, and both must be aligned and apart.
    pub unsafe fn scatter(&self, packed: *const u8, column: *mut u8, rows: Range<usize>) {
        self.for_each_run(rows, |offset, done, len| {
            // SAFETY: each run lies within `rows`, for which the caller vouches.
            unsafe {
                let (from, to) = (packed.add(done * self.size), column.offset(offset));
                copy(self.size, from, self.size as isize, to, self.strides[0], len);
            }
        });
    }

    /// [`gather`](Self::gather) for a column whose every element serves a run of rows, which may be as short as 2.
    unsafe fn repeat<T: Copy>(&self, column: *const T, rows: Range<usize>, packed: *mut T) {
        let (times, stride) = (self.extents[0], self.strides[1]);
        let head = (rows.start.next_multiple_of(times) - rows.start).min(rows.len());
        let (first, runs) = (rows.start.div_ceil(times), (rows.len() - head) / times);
        // SAFETY: only elements that serve some of `rows` are read, and only those rows are written.
        let fill = |element: usize, at: usize, len: usize| unsafe {
            let value = column.byte_offset(element as isize * stride).read();
            (at..at + len).for_each(|at| packed.add(at).write(value));
        };
        match times {
            2 => (0..runs).for_each(|run| fill(first + run, head + run * 2, 2)),
            3 => (0..runs).for_each(|run| fill(first + run, head + run * 3, 3)),
            4 => (0..runs).for_each(|run| fill(first + run, head + run * 4, 4)),
            _ => (0..runs).for_each(|run| fill(first + run, head + run * times, times)),
        }
        let done = head + runs * times;
        if head > 0 {
            fill(first - 1, 0, head);
        }
        if done < rows.len() {
            fill(first + runs, done, rows.len() - done);
        }
    }

    /// A row's index along each axis, and its offset in bytes.
    fn locate(&self, mut row: usize) -> ([usize; MAX_RANK], isize) {
        let (mut index, mut offset) = ([0; MAX_RANK], 0);
        for (axis, index) in index.iter_mut().enumerate().take(self.rank) {
            (row, *index) = (row / self.extents[axis], row % self.extents[axis]);
            offset += *index as isize * self.strides[axis];
        }
        (index, offset)
    }

    /// Calls `visit(offset, rows before it, length)` for each stretch of `rows` along the fastest axis.
    fn for_each_run(&self, rows: Range<usize>, mut visit: impl FnMut(isize, usize, usize)) {
        let (mut index, mut offset) = self.locate(rows.start);
        let mut done = 0;
        while done < rows.len() {
            let len = (self.extents[0] - index[0]).min(rows.len() - done);
            visit(offset, done, len);
            done += len;
            offset -= std::mem::take(&mut index[0]) as isize * self.strides[0];
            for (axis, index) in index.iter_mut().enumerate().take(self.rank).skip(1) {
                if *index + 1 < self.extents[axis] {
                    *index += 1;
                    offset += self.strides[axis];
                    break;
                }
                offset -= std::mem::take(index) as isize * self.strides[axis];
            }
        }
    }
}

/// Whether an axis of stride `next` carries on where an axis of `extent` and `stride` stops.
pub(crate) fn continues(extent: usize, stride: isize, next: isize) -> bool {
    stride.checked_mul(extent as isize) == Some(next)
}

/// Repeats the last of `len` contiguous elements, at least one, until there are `padded`.
///
/// # Safety
///
/// `column` must be aligned, hold those elements, and have room for the rest.
#[inline]
pub(crate) unsafe fn pad(size: usize, column: *mut u8, len: usize, padded: usize) {
    if len < padded {
        // SAFETY: as the caller promises.
        unsafe { copy(size, column.add((len - 1) * size), 0, column.add(len * size), size as isize, padded - len) };
    }
}

/// Copies `len` elements of `size` bytes, at least one, between two strides in bytes.
///
/// # Safety
///
/// Both sequences must be valid, aligned and apart.
#[inline]
pub(crate) unsafe fn copy(size: usize, from: *const u8, from_step: isize, to: *mut u8, to_step: isize, len: usize) {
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
                (0..len as isize)
                    .for_each(|i| to.byte_offset(i * to_step).write(from.byte_offset(i * from_step).read()));
            }
        }
    }
    // SAFETY: elements have no padding, so they can be moved as integers of their size.
    unsafe {
        match size {
            1 => typed::<u8>(from, from_step, to, to_step, len),
            2 => typed::<u16>(from.cast(), from_step, to.cast(), to_step, len),
            4 => typed::<u32>(from.cast(), from_step, to.cast(), to_step, len),
            _ => typed::<u64>(from.cast(), from_step, to.cast(), to_step, len),
        }
    }
}
