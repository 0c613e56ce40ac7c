//! What every instruction set does in the same way: accesses to memory, loops, and the rare work that goes lane by lane.
//!
//! An array over the lanes, `[T; N]`, must have as many numbers as a vector. Every access here is safe at any position, since
//! a lane that has left a loop computes on, with positions that mean nothing.

use std::mem::transmute_copy;

use super::{Element, MOST_LANES, Mask, Simd, Vector};

impl<S: Simd> Operations for S {}

/// Operations that are built from those of an instruction set.
pub trait Operations: Simd {
    /// The vector of some numbers.
    #[inline]
    fn load<T: Element, const N: usize>(self, numbers: &[T; N]) -> T::Vector<Self> {
        // This folds away. As a constant it would fail even in the form of a kernel that is not compiled for `Self`.
        assert!(N == Self::LANES);
        if const { size_of::<T>() == size_of::<T::Lane>() } {
            // SAFETY: a vector has the bytes of its lanes, and `self` shows that it may exist.
            unsafe { transmute_copy(numbers) }
        } else if const { size_of::<T>() == 1 && N > 1 } {
            let mut bytes = [0; MOST_LANES];
            // SAFETY: both have room for a byte in each lane, and the vector for bytes is `U32`.
            unsafe {
                bytes.as_mut_ptr().cast::<[T; N]>().write(*numbers);
                transmute_copy(&self.unpack_bytes(u128::from_le_bytes(bytes)))
            }
        } else {
            self.collect(|lane| numbers[lane])
        }
    }

    /// The numbers of a vector.
    #[inline]
    fn to_array<T: Element, const N: usize>(self, vector: T::Vector<Self>) -> [T; N] {
        assert!(N == Self::LANES);
        if const { size_of::<T>() == size_of::<T::Lane>() } {
            // SAFETY: a vector has the bytes of its lanes.
            unsafe { transmute_copy(&vector) }
        } else if const { size_of::<T>() == 1 && N > 1 } {
            // SAFETY: the vector for bytes is `U32`, and a word has a byte for each lane.
            unsafe { transmute_copy(&self.pack_bytes(transmute_copy(&vector)).to_le_bytes()) }
        } else {
            let lanes = lanes(vector);
            std::array::from_fn(|lane| T::from_lane(lanes[lane]))
        }
    }

    /// Writes every lane.
    #[inline]
    fn store<T: Element, const N: usize>(self, numbers: &mut [T; N], vector: T::Vector<Self>) {
        *numbers = self.to_array(vector);
    }

    /// Writes the lanes in which `reached` holds.
    #[inline(always)]
    fn store_if<T: Element, const N: usize>(self, reached: Self::Mask, numbers: &mut [T; N], vector: T::Vector<Self>) {
        // Most often every lane writes. A masked store is several times slower than a plain one on some processors.
        if reached.bits() == u32::MAX >> (32 - N) {
            self.store(numbers, vector);
        } else if const { N > 1 } {
            self.store(numbers, reached.select(vector, self.load(numbers)));
        }
    }

    /// Each lane's number of a table, or zero if there is no such entry.
    #[inline(always)]
    fn gather<T: Element, const WIDTH: usize>(
        self,
        table: &[[T; WIDTH]],
        entries: Self::U64,
        columns: Self::U64,
    ) -> T::Vector<Self> {
        let width = self.u64(WIDTH as u64);
        let exists = entries.lt(self.u64(table.len() as u64)) & columns.lt(width);
        // SAFETY: a number that exists is within the table.
        unsafe { T::gather(self, table.as_ptr().cast(), entries * width + columns, exists) }
    }

    /// The number at each lane's position, or zero if there is none.
    #[inline(always)]
    fn read_shared<T: Element>(self, numbers: &[T], positions: Self::U64) -> T::Vector<Self> {
        // SAFETY: a number that exists is within the slice.
        unsafe { T::gather(self, numbers.as_ptr(), positions, positions.lt(self.u64(numbers.len() as u64))) }
    }

    /// Each lane's own number at its position in a slot, or zero if there is none.
    #[inline(always)]
    fn read<T: Element, const N: usize>(self, slot: &[[T; N]], positions: Self::U64) -> T::Vector<Self> {
        self.gather(slot, positions, self.collect(|lane| lane))
    }

    /// Writes each lane's own number at its position in a slot, if it has `reached` the write.
    #[inline(always)]
    fn write<T: Element, const N: usize>(
        self,
        reached: Self::Mask,
        slot: &mut [[T; N]],
        positions: Self::U64,
        vector: T::Vector<Self>,
    ) {
        self.for_each(reached, positions, vector, |lane, position, number: T| slot[position][lane] = number);
    }

    /// Calls `visit` with the number, the position and the value of each lane in which `reached` holds, in order.
    #[inline(always)]
    fn for_each<T: Element>(
        self,
        reached: Self::Mask,
        positions: Self::U64,
        vector: T::Vector<Self>,
        mut visit: impl FnMut(usize, usize, T),
    ) {
        let reached = reached.bits();
        let positions = lanes(positions);
        let numbers = lanes(vector);
        for lane in 0..Self::LANES {
            if reached >> lane & 1 != 0 {
                visit(lane, positions[lane] as usize, T::from_lane(numbers[lane]));
            }
        }
    }

    /// What `read` gives for the number and the position of each lane.
    #[inline(always)]
    fn read_each<T: Element>(self, positions: Self::U64, read: impl Fn(usize, usize) -> T) -> T::Vector<Self> {
        let positions = lanes(positions);
        self.collect(|lane| read(lane, positions[lane] as usize))
    }

    /// [`Simd::gather_u64`] without an instruction for it.
    ///
    /// # Safety
    ///
    /// The numbers that exist must be readable.
    #[inline(always)]
    unsafe fn gather_each<T: Element>(
        self,
        first: *const T,
        positions: Self::U64,
        exists: Self::Mask,
    ) -> T::Vector<Self> {
        let exists = exists.bits();
        // SAFETY: the caller vouches for the numbers.
        let read = |position| unsafe { first.add(position).read() };
        self.read_each(positions, |lane, position| if exists >> lane & 1 != 0 { read(position) } else { T::default() })
    }

    /// A scalar function of each lane.
    #[inline(always)]
    fn map<A: Element, T: Element>(self, a: A::Vector<Self>, function: impl Fn(A) -> T) -> T::Vector<Self> {
        let a = lanes(a);
        self.collect(|lane| function(A::from_lane(a[lane])))
    }

    /// A scalar function of each lane of two vectors.
    #[inline(always)]
    fn zip<T: Element>(self, a: T::Vector<Self>, b: T::Vector<Self>, function: impl Fn(T, T) -> T) -> T::Vector<Self> {
        let a = lanes(a);
        let b = lanes(b);
        self.collect(|lane| function(T::from_lane(a[lane]), T::from_lane(b[lane])))
    }

    /// The vector of what `number` gives for each lane.
    #[inline(always)]
    fn collect<T: Element>(self, number: impl Fn(usize) -> T) -> T::Vector<Self> {
        let mut lanes = [T::Lane::default(); MOST_LANES];
        // An iterator here would be several more functions for the compiler to inline at every use.
        let mut lane = 0;
        while lane < Self::LANES {
            lanes[lane] = number(lane).to_lane();
            lane += 1;
        }
        // SAFETY: a vector has the bytes of its lanes, and `self` shows that it may exist.
        unsafe { transmute_copy(&lanes) }
    }

    /// The greatest number in any lane.
    #[inline(always)]
    fn greatest(self, numbers: Self::U64) -> usize {
        lanes(numbers)[..Self::LANES].iter().fold(0, |greatest, &number| greatest.max(number as usize))
    }

    /// The lanes that run an iteration, which is below the greatest of `counts`.
    #[inline(always)]
    fn running(self, iteration: usize, counts: Self::U64) -> Self::Mask {
        if const { Self::LANES == 1 } { self.mask(true) } else { self.u64(iteration as u64).lt(counts) }
    }
}

/// The lanes of a vector, and then zeros.
#[inline(always)]
pub(super) fn lanes<V: Vector>(vector: V) -> [V::Lane; MOST_LANES] {
    const { assert!(size_of::<V>() <= size_of::<[V::Lane; MOST_LANES]>()) };
    let mut lanes = [V::Lane::default(); MOST_LANES];
    // SAFETY: a vector has the bytes of its lanes, and they fit.
    unsafe { lanes.as_mut_ptr().cast::<V>().write_unaligned(vector) };
    lanes
}
