//! The rows that a kernel's CPU code is given: where each operand is in host memory.

use std::cell::Cell;

use ndarray::ArrayD;

use super::ScatterSink;
use crate::array::Buffer;

/// Consecutive rows in host memory.
#[derive(Clone, Copy, Debug)]
pub struct CpuRows<'a> {
    /// The rows in every column.
    pub count: usize,
    /// The first row to compute, which starts a tile. Those before it have been computed already.
    pub start: usize,
    /// The uniform words.
    pub uniforms: &'a [u64],
    /// Every table.
    pub tables: &'a [CpuTable],
    /// Every input.
    pub inputs: &'a [CpuArray],
    /// Every output. None overlaps another operand, except that an update which is not streamed may be its own input.
    /// The entry of an output that is scattered to is not used.
    pub outputs: &'a [CpuArray],
    /// What takes the numbers that the rows scatter.
    pub sink: Option<&'a dyn ScatterSink>,
    /// The scratch memory of each row of one tile, aligned for any number. Nothing else uses it.
    pub scratch: *mut u8,
    /// The entries that a row has room for in each extent.
    pub capacities: &'a [usize],
    /// Where a short tile leaves its greatest need for each extent.
    pub needs: &'a [Cell<usize>],
    /// The columns of the block, or 1 if the batch is not a block.
    pub width: usize,
    /// The column of the block that the first of these rows is in.
    pub first_column: usize,
}

impl CpuRows<'_> {
    /// One row without operands or scratch memory, to take the other fields from.
    pub(crate) const ONE: Self = Self {
        count: 1,
        start: 0,
        uniforms: &[],
        tables: &[],
        inputs: &[],
        outputs: &[],
        sink: None,
        scratch: std::ptr::dangling_mut::<u64>().cast(),
        capacities: &[],
        needs: &[],
        width: 1,
        first_column: 0,
    };

    /// Whether the batch is one column wide, and every operand's rows are next to each other.
    pub(super) fn are_contiguous(&self) -> bool {
        self.width == 1 && self.inputs.iter().chain(self.outputs).all(|array| array.row_stride == 1)
    }
}

/// The rows of an input or an output, as evenly spaced columns. Strides count elements.
#[derive(Clone, Copy, Debug)]
pub struct CpuArray {
    /// The first row of the first column, aligned for its element.
    pub address: *mut u8,
    /// The numbers in one row's value.
    pub columns: usize,
    /// From one column to the next.
    pub column_stride: isize,
    /// From one row to the next. It is 1 unless the code has one lane, or all the lanes of a tile share this input.
    pub row_stride: isize,
}

impl CpuArray {
    /// One row's value, to read. `T` is the type of its numbers.
    #[inline(always)]
    pub fn of<T, V: ?Sized>(value: &V) -> Self {
        Self::of_row(std::ptr::from_ref(value).cast_mut().cast(), size_of_val(value) / size_of::<T>())
    }

    /// The same, to write.
    #[inline(always)]
    pub fn of_mut<T, V: ?Sized>(value: &mut V) -> Self {
        let columns = size_of_val(value) / size_of::<T>();
        Self::of_row(std::ptr::from_mut(value).cast(), columns)
    }

    /// The same for a value whose shape is known only at run time. It must be row-major.
    pub fn of_ndarray<T>(value: &mut ArrayD<T>) -> Self {
        Self::of_mut::<T, _>(value.as_slice_mut().expect("one row's value is allocated row-major"))
    }

    /// The numbers of one row, side by side.
    #[inline(always)]
    pub(crate) const fn of_row(address: *mut u8, columns: usize) -> Self {
        Self { address, columns, column_stride: 1, row_stride: 1 }
    }

    /// So many columns of a buffer, whose elements have `size` bytes.
    pub(crate) fn of_buffer(buffer: Buffer, columns: usize, size: usize) -> Self {
        Self { address: buffer.address, columns, column_stride: elements(buffer.pitch as isize, size), row_stride: 1 }
    }

    /// From strides in bytes, for elements of `size` bytes.
    pub(crate) fn strided(address: *mut u8, columns: usize, across: isize, down: isize, size: usize) -> Self {
        Self { address, columns, column_stride: elements(across, size), row_stride: elements(down, size) }
    }

    /// The address of a row in the first column.
    #[inline(always)]
    pub(super) fn row<T>(&self, row: usize) -> *mut T {
        self.address.cast::<T>().wrapping_offset(row as isize * self.row_stride)
    }
}

/// A stride in bytes as one in elements. Their size is a power of two, so this need not divide.
fn elements(bytes: isize, size: usize) -> isize {
    bytes >> size.trailing_zeros()
}

/// A row-major table in host memory.
#[derive(Clone, Copy, Debug)]
pub struct CpuTable {
    /// Never null, and aligned even if the table is empty.
    pub address: *const u8,
    /// Its entries.
    pub len: usize,
}

// SAFETY: a table is only read from, unless it holds records, of which each row writes its own.
unsafe impl Sync for CpuTable {}

impl CpuTable {
    /// The table that a slice of entries is.
    pub fn of<T>(entries: &[T]) -> Self {
        Self { address: entries.as_ptr().cast(), len: entries.len() }
    }
}
