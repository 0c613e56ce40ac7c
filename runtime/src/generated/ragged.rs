//! What generated CPU code reads a row's slices with, and writes its records with.

use std::marker::PhantomData;

use super::{Compiled, Tile, select};

/// The CPU code that fills in a program's records.
pub trait Ragged: Compiled {
    /// The code that counts them.
    type Count: Compiled;
}

impl<'a, const N: usize> Tile<'a, N> {
    /// One of the slices, whose columns start at `first` and whose lengths follow the first `tables` tables.
    #[inline(always)]
    pub fn slices<T: Copy + Default>(&self, first: usize, tables: usize, slice: usize) -> Slices<'a, T, N> {
        let lengths = &self.block.tables[tables..];
        let first = first + lengths[..slice].iter().map(|&(_, len)| len).sum::<usize>();
        Slices { columns: &self.block.inputs[first..][..lengths[slice].1], first: self.first, zeros: [T::default(); N] }
    }

    /// The first row's writer for the records in a table, between the offsets in the columns `bounds` and the next.
    #[inline(always)]
    pub fn writer<T: Copy + Default, const WIDTH: usize>(&self, table: usize, bounds: usize) -> Writer<'a, T, WIDTH> {
        let (address, len) = self.block.tables[table];
        let (at, end) = (self.column::<usize>(bounds)[0], self.column::<usize>(bounds + 1)[0].min(len));
        Writer { records: address.cast_mut().cast(), at, end, next: [T::default(); WIDTH], table: PhantomData }
    }
}

/// The slices of `N` consecutive rows, as a column for each entry.
#[derive(Debug)]
pub struct Slices<'a, T, const N: usize> {
    columns: &'a [*const u8],
    first: usize,
    zeros: [T; N],
}

impl<T: Copy, const N: usize> Slices<'_, T, N> {
    /// The entries in each.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// One entry of each, or zeros if there is no such entry.
    #[inline(always)]
    pub fn entry(&self, entry: usize) -> &[T; N] {
        // Which entries exist may be hard to predict, so nothing here branches.
        let exists = entry < self.len();
        // SAFETY: the tile lies within the block, whose columns are contiguous, aligned and of the kernel's types.
        unsafe {
            let column = *select(exists, self.columns.as_ptr().wrapping_add(entry), const { &std::ptr::null() });
            &*select(exists, column.cast::<T>().wrapping_add(self.first).cast(), &raw const self.zeros)
        }
    }
}

/// Writes one field of a row's records, and nothing outside them. Its methods pass on the token that orders them.
#[derive(Debug)]
pub struct Writer<'a, T, const WIDTH: usize> {
    records: *mut [T; WIDTH],
    at: usize,
    end: usize,
    next: [T; WIDTH],
    table: PhantomData<&'a mut [T]>,
}

impl<T: Copy, const WIDTH: usize> Writer<'_, T, WIDTH> {
    /// Sets one number of the next record.
    #[inline(always)]
    pub fn put<const ELEMENT: usize>(&mut self, token: u32, number: T) -> u32 {
        self.next[ELEMENT] = number;
        token
    }

    /// Adds that record, if the row has reached its `push`.
    #[inline(always)]
    pub fn push(&mut self, token: u32, reached: bool) -> u32 {
        if reached && self.at < self.end {
            // SAFETY: the record is within the table, which is borrowed exclusively, and the offsets give it to this row.
            unsafe { self.records.add(self.at).write(self.next) };
            self.at += 1;
        }
        token
    }
}

/// The columns of one row's slice.
pub fn addresses<T>(slice: &[T]) -> Vec<*const u8> {
    slice.iter().map(|number| std::ptr::from_ref(number).cast()).collect()
}
