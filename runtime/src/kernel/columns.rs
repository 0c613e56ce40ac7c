//! One tile's part of an operand that has many columns. Each column is `N` lanes side by side.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::{CpuArray, select};

/// The arrays of `N` consecutive rows, as a column for each of their `COUNT` numbers.
#[derive(Debug)]
pub struct Arrays<'a, T, const N: usize, const COUNT: usize> {
    first: *const T,
    stride: isize,
    input: PhantomData<&'a [T]>,
}

impl<T, const N: usize, const COUNT: usize> Arrays<'_, T, N, COUNT> {
    /// # Safety
    ///
    /// `array` must have `COUNT` columns, each with `N` readable lanes from the row that `first` is in.
    #[inline(always)]
    pub(super) unsafe fn new(first: *const T, array: &CpuArray) -> Self {
        Self { first, stride: array.column_stride, input: PhantomData }
    }

    /// The first lane of the first column.
    #[inline(always)]
    pub fn address(&self) -> *const T {
        self.first
    }

    /// The elements from one column to the next.
    #[inline(always)]
    pub fn stride(&self) -> isize {
        self.stride
    }
}

impl<T, const N: usize, const COUNT: usize> Index<usize> for Arrays<'_, T, N, COUNT> {
    type Output = [T; N];

    #[inline(always)]
    fn index(&self, column: usize) -> &[T; N] {
        assert!(column < COUNT);
        // SAFETY: the column exists, and `new` was promised its lanes.
        unsafe { &*self.first.offset(column as isize * self.stride).cast() }
    }
}

/// The slices of `N` consecutive rows, as a column for each entry.
#[derive(Debug)]
pub struct Slices<'a, T, const N: usize> {
    first: *const T,
    stride: isize,
    len: usize,
    zeros: [T; N],
    input: PhantomData<&'a [T]>,
}

impl<T: Copy + Default, const N: usize> Slices<'_, T, N> {
    /// # Safety
    ///
    /// Each column of `array` must have `N` readable lanes from the row that `first` is in.
    #[inline(always)]
    pub(super) unsafe fn new(first: *const T, array: &CpuArray) -> Self {
        Self { first, stride: array.column_stride, len: array.columns, zeros: [T::default(); N], input: PhantomData }
    }
}

impl<T: Copy, const N: usize> Slices<'_, T, N> {
    /// The entries in each.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// One entry of each, or zeros if there is no such entry.
    #[inline(always)]
    pub fn entry(&self, entry: usize) -> &[T; N] {
        // Which entries exist may be hard to predict, so nothing here branches.
        let lanes = self.first.wrapping_offset((entry as isize).wrapping_mul(self.stride)).cast();
        // SAFETY: `new` was promised the lanes of each entry that exists.
        unsafe { &*select(entry < self.len, lanes, &raw const self.zeros) }
    }

    /// The first lane of the first entry.
    #[inline(always)]
    pub fn address(&self) -> *const T {
        self.first
    }

    /// The elements from one entry to the next.
    #[inline(always)]
    pub fn stride(&self) -> isize {
        self.stride
    }
}

/// A streamed or wide output of `N` consecutive rows, as a column for each of its numbers.
#[derive(Debug)]
pub struct Emitted<'a, T, const N: usize> {
    first: *mut T,
    stride: isize,
    len: usize,
    output: PhantomData<&'a mut [T]>,
}

impl<T, const N: usize> Emitted<'_, T, N> {
    /// # Safety
    ///
    /// Each column of `array` must have `N` lanes from the row that `first` is in, which nothing else has access to.
    #[inline(always)]
    pub(super) unsafe fn new(first: *mut T, array: &CpuArray) -> Self {
        Self { first, stride: array.column_stride, len: array.columns, output: PhantomData }
    }

    /// The numbers in each row.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The lanes at a position, if there is one.
    #[inline(always)]
    pub fn get_mut(&mut self, position: usize) -> Option<&mut [T; N]> {
        // SAFETY: the column exists, and `new` was promised its lanes.
        if position < self.len { Some(unsafe { &mut *self.column(position) }) } else { None }
    }

    /// Gives every lane its number at a position, if there is one.
    #[inline(always)]
    pub fn set(&mut self, position: usize, numbers: [T; N]) {
        if position < self.len {
            self[position] = numbers;
        }
    }

    /// The same for one lane.
    #[inline(always)]
    pub fn set_lane(&mut self, position: usize, lane: usize, number: T) {
        if position < self.len {
            self[position][lane] = number;
        }
    }

    #[inline(always)]
    fn column(&self, position: usize) -> *mut [T; N] {
        assert!(position < self.len);
        // SAFETY: the column exists.
        unsafe { self.first.offset(position as isize * self.stride).cast() }
    }
}

impl<T, const N: usize> Index<usize> for Emitted<'_, T, N> {
    type Output = [T; N];

    #[inline(always)]
    fn index(&self, position: usize) -> &[T; N] {
        // SAFETY: `new` was promised the lanes of each column.
        unsafe { &*self.column(position) }
    }
}

impl<T, const N: usize> IndexMut<usize> for Emitted<'_, T, N> {
    #[inline(always)]
    fn index_mut(&mut self, position: usize) -> &mut [T; N] {
        // SAFETY: `new` was promised the lanes of each column.
        unsafe { &mut *self.column(position) }
    }
}
