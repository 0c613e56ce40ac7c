//! Accesses for one row's loop that is computed in *strips*, whose lanes are consecutive iterations.
//!
//! The last strip of a loop may have lanes to spare. They read on, or get zeros past the end, and write nothing.

use super::operations::lanes;
use super::{Element, MOST_LANES, Operations, Simd};

impl<S: Simd> Strips for S {}

/// Operations on numbers that are evenly spaced in one array.
pub trait Strips: Simd {
    /// The iterations in a full strip.
    #[inline(always)]
    fn strip_lanes(self) -> usize {
        Self::LANES
    }

    /// `first`, and `stride` more in each further lane.
    #[inline(always)]
    fn strided(self, first: usize, stride: usize) -> Self::U64 {
        self.u64(first as u64) + self.collect(|lane| lane * stride)
    }

    /// The numbers at such positions.
    #[inline(always)]
    fn load_strip<T: Element>(self, numbers: &[T], first: usize, stride: usize) -> T::Vector<Self> {
        self.load_entries(numbers.as_chunks::<1>().0, first, stride, 0)
    }

    /// One column of the entries of a table at such positions.
    #[inline(always)]
    fn load_entries<T: Element, const WIDTH: usize>(
        self,
        table: &[[T; WIDTH]],
        first: usize,
        stride: usize,
        column: usize,
    ) -> T::Vector<Self> {
        let column = column.min(WIDTH - 1);
        if !has_room::<Self>(table.len(), first, stride) {
            let found = read_some(table, first, stride, column);
            return self.collect(|lane| found[lane]);
        }
        // SAFETY: the entry of every lane exists. A vector has the bytes of its lanes, and `self` shows that it may exist.
        unsafe {
            let start = table.as_ptr().add(first).cast::<T>().add(column);
            if stride * WIDTH == 1 && size_of::<T>() == size_of::<T::Lane>() {
                return start.cast::<T::Vector<Self>>().read_unaligned();
            }
            self.collect(|lane| *start.add(lane * stride * WIDTH))
        }
    }

    /// Writes the first `used` lanes to such positions.
    #[inline(always)]
    fn store_strip<T: Element>(
        self,
        numbers: &mut [T],
        first: usize,
        stride: usize,
        used: usize,
        vector: T::Vector<Self>,
    ) {
        if used != Self::LANES || !has_room::<Self>(numbers.len(), first, stride) {
            return write_some(numbers, first, stride, &lanes(vector)[..used]);
        }
        // SAFETY: the position of every lane is in range, and a vector has the bytes of its lanes.
        unsafe {
            let start = numbers.as_mut_ptr().add(first);
            if stride == 1 && size_of::<T>() == size_of::<T::Lane>() {
                return start.cast::<T::Vector<Self>>().write_unaligned(vector);
            }
            for (lane, &number) in lanes(vector)[..Self::LANES].iter().enumerate() {
                start.add(lane * stride).write(T::from_lane(number));
            }
        }
    }

    /// The number in one lane.
    #[inline(always)]
    fn lane<T: Element>(self, vector: T::Vector<Self>, lane: usize) -> T {
        T::from_lane(lanes(vector)[lane % Self::LANES])
    }
}

/// Whether the positions of all lanes are below `len`.
#[inline(always)]
fn has_room<S: Simd>(len: usize, first: usize, stride: usize) -> bool {
    first < len.saturating_sub(stride.saturating_mul(S::LANES - 1))
}

/// A position wraps, as all arithmetic on integers does.
#[cold]
#[inline(never)]
fn read_some<T: Element, const WIDTH: usize>(
    table: &[[T; WIDTH]],
    first: usize,
    stride: usize,
    column: usize,
) -> [T; MOST_LANES] {
    std::array::from_fn(|lane| table.get(first.wrapping_add(lane * stride)).map_or(T::default(), |entry| entry[column]))
}

#[cold]
#[inline(never)]
fn write_some<T: Element>(numbers: &mut [T], first: usize, stride: usize, lanes: &[T::Lane]) {
    for (lane, &number) in lanes.iter().enumerate() {
        numbers[first + lane * stride] = T::from_lane(number);
    }
}
