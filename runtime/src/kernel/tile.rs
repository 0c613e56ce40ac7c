//! What generated CPU code reads and writes one tile of rows with.
//!
//! Generated code computes a tile in a plain loop, from columns into arrays of its own. The compiler can see that those
//! arrays alias nothing, so it vectorises the loop however many columns there are.

use std::marker::PhantomData;

use super::{Arrays, CpuArray, CpuRows, CpuTable, Emitted, Signature, Slices};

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
    /// Whether the rows are known, at compile time, to be [contiguous](CpuRows::are_contiguous).
    pub(super) is_contiguous: bool,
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
        // SAFETY: the kernel has that table.
        let &CpuTable { address, len } = unsafe { operand(self.rows.tables, table) };
        // SAFETY: a table is aligned, and holds that many entries of the kernel's type.
        unsafe { std::slice::from_raw_parts(address.cast(), len) }
    }

    /// The tile's own columns of a table that varies over the columns of a block.
    #[inline(always)]
    pub unsafe fn table_columns<T: Copy + Default>(&self, table: usize) -> Columns<'a, T, N> {
        // SAFETY: the kernel has that table.
        let &CpuTable { address, len } = unsafe { operand(self.rows.tables, table) };
        let width = if self.is_contiguous { 1 } else { self.rows.width };
        assert!(self.block_column + N <= width, "a tile lies within one row of its block");
        let first = address.cast::<T>().wrapping_add(self.block_column);
        Columns { first, len, width, table: PhantomData }
    }

    /// An input that is one number in each row.
    #[inline(always)]
    pub unsafe fn column<T: Copy + Default>(&self, input: usize) -> &'a [T; N] {
        // SAFETY: the tile lies within the rows, whose columns are contiguous, aligned and of the kernel's types.
        unsafe { &*self.lanes_of::<T>(operand(self.rows.inputs, input)).cast() }
    }

    /// An input that is an array of `COUNT` numbers in each row.
    #[inline(always)]
    pub unsafe fn arrays<T: Copy + Default, const COUNT: usize>(&self, input: usize) -> Arrays<'a, T, N, COUNT> {
        // SAFETY: as for `column`.
        unsafe {
            let array = operand(self.rows.inputs, input);
            Arrays::new(self.lanes_of(array), array)
        }
    }

    /// An input that is a slice in each row.
    #[inline(always)]
    pub unsafe fn slices<T: Copy + Default>(&self, input: usize) -> Slices<'a, T, N> {
        // SAFETY: as for `column`.
        unsafe {
            let array = operand(self.rows.inputs, input);
            Slices::new(self.lanes_of(array), array)
        }
    }

    /// The one element that the whole tile shares, of an input that varies only over the rows of a block.
    #[inline(always)]
    pub unsafe fn row_value<T: Copy + Default>(&self, input: usize) -> &'a [T; 1] {
        // SAFETY: a kernel whose tiles lie within a row is given an element for each row of the block.
        unsafe { &*self.row_of::<T>(operand(self.rows.inputs, input), self.block_row).cast() }
    }

    /// The same for an array.
    #[inline(always)]
    pub unsafe fn row_array<T: Copy + Default, const COUNT: usize>(&self, input: usize) -> Arrays<'a, T, 1, COUNT> {
        // SAFETY: as for `row_value`.
        unsafe {
            let array = operand(self.rows.inputs, input);
            Arrays::new(self.row_of(array, self.block_row), array)
        }
    }

    /// The same for a slice.
    #[inline(always)]
    pub unsafe fn row_slice<T: Copy + Default>(&self, input: usize) -> Slices<'a, T, 1> {
        // SAFETY: as for `row_value`.
        unsafe {
            let array = operand(self.rows.inputs, input);
            Slices::new(self.row_of(array, self.block_row), array)
        }
    }

    /// The address of the first lane in the first column of an operand.
    #[inline(always)]
    fn lanes_of<T>(&self, array: &CpuArray) -> *mut T {
        if N == 1 { self.row_of(array, self.first) } else { array.address.cast::<T>().wrapping_add(self.first) }
    }

    /// The address of a row in the first column of an operand.
    #[inline(always)]
    fn row_of<T>(&self, array: &CpuArray, row: usize) -> *mut T {
        if self.is_contiguous { array.address.cast::<T>().wrapping_add(row) } else { array.row(row) }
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

    /// A slot of `len` numbers for each entry of an extent, which comes after `offset` bytes of each entry's.
    ///
    /// The conditions are those of [`scratch`](Self::scratch), and `signature` must be the kernel's.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "each slot is taken once")]
    pub unsafe fn slot<T: Copy>(&self, signature: &Signature, extent: usize, offset: usize, len: usize) -> &'a mut [T] {
        let capacities = self.rows.capacities;
        let earlier = signature.extents[..extent].iter().zip(capacities);
        let earlier_bytes: usize = earlier.map(|(earlier, capacity)| capacity * earlier.entry_bytes).sum();
        let start = signature.scratch_bytes + earlier_bytes + capacities[extent] * offset;
        // SAFETY: as the caller promises; and any bits are a number.
        unsafe { std::slice::from_raw_parts_mut(self.rows.scratch.add(start * N).cast(), capacities[extent] * len) }
    }

    /// The capacity of each extent.
    #[inline(always)]
    pub fn capacities<const EXTENTS: usize>(&self) -> &'a [usize; EXTENTS] {
        self.rows.capacities.first_chunk().expect("a call has a capacity for each extent")
    }

    /// Whether some lane needs more than the capacities. If so the needs are passed on, and nothing may be stored.
    #[inline(always)]
    pub fn is_short<const EXTENTS: usize>(&self, needs: &[usize; EXTENTS]) -> bool {
        let is_short = needs.iter().zip(self.capacities::<EXTENTS>()).any(|(need, capacity)| need > capacity);
        if is_short {
            self.rows.needs.iter().zip(needs).for_each(|(reported, &need)| reported.set(need));
        }
        is_short
    }

    /// An output that is given number by number. Each is taken only once.
    #[inline(always)]
    pub unsafe fn emitted<T: Copy>(&self, output: usize) -> Emitted<'a, T, N> {
        // SAFETY: as for `column`, and nothing else has access to these rows of the output.
        unsafe {
            let array = operand(self.rows.outputs, output);
            Emitted::new(self.lanes_of(array), array)
        }
    }

    /// The same for an output of `COUNT` numbers, against which the compiler can then check constant positions.
    #[inline(always)]
    pub unsafe fn wide_output<T: Copy, const COUNT: usize>(&self, output: usize) -> Emitted<'a, T, N> {
        // SAFETY: as for `emitted`.
        unsafe {
            let array = CpuArray { columns: COUNT, ..*operand(self.rows.outputs, output) };
            Emitted::new(self.lanes_of(&array), &array)
        }
    }

    /// Writes every column of an output.
    #[inline(always)]
    pub unsafe fn store<T: Copy + Default>(&self, output: usize, columns: &[[T; N]]) {
        // SAFETY: the kernel has that output.
        let array = unsafe { *operand(self.rows.outputs, output) };
        let first = self.lanes_of::<T>(&array);
        for (position, column) in columns.iter().enumerate() {
            // SAFETY: as for `emitted`.
            unsafe { first.offset(position as isize * array.column_stride).cast::<[T; N]>().write(*column) };
        }
    }
}

/// One of the inputs, outputs or tables. A check of the position would cut the row's code in pieces at each store, and the
/// compiler then repeats work in them.
///
/// # Safety
///
/// The position must be in range.
#[inline(always)]
unsafe fn operand<T>(operands: &[T], position: usize) -> &T {
    debug_assert!(position < operands.len());
    // SAFETY: as the caller promises.
    unsafe { &*operands.as_ptr().add(position) }
}

/// Marks the branch that calls it as rare, which keeps it out of the way of a loop.
#[cold]
#[inline]
fn rarely() {}

/// `N` neighbouring columns of a row-major table.
#[derive(Debug)]
pub struct Columns<'a, T, const N: usize> {
    first: *const T,
    len: usize,
    width: usize,
    table: PhantomData<&'a [T]>,
}

impl<T: Copy + Default, const N: usize> Columns<'_, T, N> {
    /// The entries in each column.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// One entry of each column, or zeros if there is no such entry.
    #[inline(always)]
    pub fn entry(&self, entry: usize) -> [T; N] {
        if entry >= self.len {
            rarely();
            return [T::default(); N];
        }
        // SAFETY: the table has `len` rows of `width`, and these columns lie within a row.
        unsafe { self.first.add(entry * self.width).cast::<[T; N]>().read() }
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
    if entry >= table.len() {
        rarely();
        return T::default();
    }
    table[entry][column.min(WIDTH - 1)]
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
