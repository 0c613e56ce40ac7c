//! What generated CPU code writes a row's records with.

use std::marker::PhantomData;

use super::{CpuTable, Tile};

impl<'a, const N: usize> Tile<'a, N> {
    /// The first lane's writer for one field of the records. The input `offsets` has its start and its end.
    ///
    /// # Safety
    ///
    /// As for the other methods of a tile. Each field's writer is taken only once.
    #[inline(always)]
    pub unsafe fn writer<T: Copy + Default, const WIDTH: usize>(
        &self,
        table: usize,
        offsets: usize,
    ) -> Writer<'a, T, WIDTH> {
        let CpuTable { address, len } = self.rows.tables[table];
        // SAFETY: as the caller promises.
        let offsets = unsafe { self.arrays::<usize, 2>(offsets) };
        let records = address.cast_mut().cast();
        Writer {
            records,
            at: offsets[0][0],
            end: offsets[1][0].min(len),
            next: [T::default(); WIDTH],
            table: PhantomData,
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
