//! What generated CPU code reads and writes one tile of rows with.
//!
//! Generated code computes a tile in a plain loop, from columns into arrays of its own. The compiler can see that those
//! arrays alias nothing, so it vectorises the loop however many columns there are.

use std::marker::PhantomData;

use super::{CpuRows, CpuTable};

/// `N` consecutive rows, which are the lanes of the vector code.
///
/// # Safety
///
/// A tile does not know its kernel's signature. Each `unsafe` method must be given the position of an operand that it
/// suits, with that operand's element type (`u8` for `bool`, and `u16` for a half) and width.
#[derive(Debug)]
pub struct Tile<'a, const N: usize> {
    pub(super) rows: &'a CpuRows<'a>,
    /// The position of the first lane among `rows`.
    pub(super) first: usize,
    /// The row of the block that the first lane is in, counted from the first that `rows` has.
    pub(super) block_row: usize,
    /// The column of the block that the first lane is in.
    pub(super) block_column: usize,
}

#[allow(clippy::missing_safety_doc, reason = "the methods share the contract of the type")]
impl<'a, const N: usize> Tile<'a, N> {
    /// The uniform words.
    #[inline(always)]
    pub fn uniforms<const WORDS: usize>(&self) -> &'a [u64; WORDS] {
        self.rows.uniforms.first_chunk().expect("a call has its kernel's words")
    }

    /// A table whose entries are `WIDTH` numbers.
    #[inline(always)]
    pub unsafe fn table<T: Copy + Default, const WIDTH: usize>(&self, table: usize) -> &'a [[T; WIDTH]] {
        let CpuTable { address, len } = self.rows.tables[table];
        // SAFETY: a table is aligned, and holds that many entries of the kernel's type.
        unsafe { std::slice::from_raw_parts(address.cast(), len) }
    }

    /// The tile's own columns of a table that varies over the columns of a block.
    #[inline(always)]
    pub unsafe fn table_columns<T: Copy + Default>(&self, table: usize) -> Columns<'a, T, N> {
        let CpuTable { address, len } = self.rows.tables[table];
        assert!(self.block_column + N <= self.rows.width, "a tile lies within one row of its block");
        let first = address.cast::<T>().wrapping_add(self.block_column);
        Columns { first, len, width: self.rows.width, zeros: [T::default(); N], table: PhantomData }
    }

    /// An input column.
    #[inline(always)]
    pub unsafe fn column<T: Copy + Default>(&self, column: usize) -> &'a [T; N] {
        // SAFETY: the tile lies within the rows, whose columns are contiguous, aligned and of the kernel's types.
        unsafe { &*self.rows.inputs[column].cast::<T>().add(self.first).cast() }
    }

    /// Consecutive input columns.
    #[inline(always)]
    pub unsafe fn columns<T: Copy + Default, const COUNT: usize>(&self, first: usize) -> [&'a [T; N]; COUNT] {
        // SAFETY: as the caller promises.
        std::array::from_fn(|position| unsafe { self.column(first + position) })
    }

    /// The one element that the whole tile shares, of an input that varies only over the rows of a block.
    #[inline(always)]
    pub unsafe fn row_value<T: Copy + Default>(&self, column: usize) -> &'a [T; 1] {
        // SAFETY: a kernel whose tiles lie within a row is given an element for each row of the block.
        unsafe { &*self.rows.inputs[column].cast::<T>().add(self.block_row).cast() }
    }

    /// The same for consecutive columns.
    #[inline(always)]
    pub unsafe fn row_values<T: Copy + Default, const COUNT: usize>(&self, first: usize) -> [&'a [T; 1]; COUNT] {
        // SAFETY: as the caller promises.
        std::array::from_fn(|position| unsafe { self.row_value(first + position) })
    }

    /// Each lane's slice. `slice` counts among the slices, which follow `fixed_columns` other input columns.
    #[inline(always)]
    pub unsafe fn slices<T: Copy + Default>(&self, fixed_columns: usize, slice: usize) -> Slices<'a, T, N> {
        Slices { columns: self.slice_columns(fixed_columns, slice), first: self.first, zeros: [T::default(); N] }
    }

    /// The one slice that the whole tile shares, of an input that varies only over the rows of a block.
    #[inline(always)]
    pub unsafe fn row_slice<T: Copy + Default>(&self, fixed_columns: usize, slice: usize) -> Slices<'a, T, 1> {
        Slices { columns: self.slice_columns(fixed_columns, slice), first: self.block_row, zeros: [T::default()] }
    }

    #[inline(always)]
    fn slice_columns(&self, fixed_columns: usize, slice: usize) -> &'a [*const u8] {
        let lengths = self.rows.slice_lengths;
        let first = fixed_columns + lengths[..slice].iter().sum::<usize>();
        &self.rows.inputs[first..][..lengths[slice]]
    }

    /// The slot of scratch memory that comes after `offset` bytes of each row's.
    ///
    /// The slots that a tile takes must lie within its kernel's scratch memory, and apart. Each is taken only once.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "each slot is taken once")]
    pub unsafe fn scratch<T: Copy, const LEN: usize>(&self, offset: usize) -> &'a mut [T; LEN] {
        // SAFETY: as the caller promises; and any bits are a number.
        unsafe { &mut *self.rows.scratch.add(offset * N).cast() }
    }

    /// Writes consecutive output columns.
    #[inline(always)]
    pub unsafe fn store<T: Copy + Default>(&self, first: usize, columns: &[[T; N]]) {
        for (&address, column) in self.rows.outputs[first..first + columns.len()].iter().zip(columns) {
            // SAFETY: as for `column`, and nothing else has access to these rows of the outputs.
            unsafe { address.cast::<T>().add(self.first).cast::<[T; N]>().write(*column) };
        }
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
        // SAFETY: this reads the entry's own address if it exists, and otherwise a constant.
        let column = unsafe { *select(exists, self.columns.as_ptr().wrapping_add(entry), const { &std::ptr::null() }) };
        let lanes = column.cast::<T>().wrapping_add(self.first).cast();
        // SAFETY: the tile lies within the rows, whose columns are contiguous, aligned and of the kernel's types.
        unsafe { &*select(exists, lanes, &raw const self.zeros) }
    }
}

/// `N` neighbouring columns of a row-major table.
#[derive(Debug)]
pub struct Columns<'a, T, const N: usize> {
    first: *const T,
    len: usize,
    width: usize,
    zeros: [T; N],
    table: PhantomData<&'a [T]>,
}

impl<T: Copy, const N: usize> Columns<'_, T, N> {
    /// The entries in each column.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// One entry of each column, or zeros if there is no such entry.
    #[inline(always)]
    pub fn entry(&self, entry: usize) -> &[T; N] {
        let address = self.first.wrapping_add(entry.wrapping_mul(self.width)).cast();
        // SAFETY: the table has `len` rows of `width`, and these columns lie within a row.
        unsafe { &*select(entry < self.len, address, &raw const self.zeros) }
    }
}

/// A choice between two values that are both computed. An `if` would let the compiler specialise each side's work,
/// after which a function and its derivatives no longer share it.
#[inline(always)]
pub fn select<T>(condition: bool, a: T, b: T) -> T {
    std::hint::select_unpredictable(condition, a, b)
}

/// A number of a table, or zero if there is no such entry.
#[inline(always)]
pub fn load<T: Copy + Default, const WIDTH: usize>(table: &[[T; WIDTH]], entry: usize, column: usize) -> T {
    // `get` would add a test of the address for null, which the compiler leaves inside loops.
    if entry < table.len() { table[entry][column.min(WIDTH - 1)] } else { T::default() }
}

/// A number of a constant table. The position is in range already; saying so spares the loop a branch.
#[inline(always)]
pub fn look_up<T: Copy + Default, const LEN: usize, const WIDTH: usize>(
    table: &[[T; WIDTH]; LEN],
    entry: usize,
    column: usize,
) -> T {
    table[entry.min(LEN - 1)][column.min(WIDTH - 1)]
}
