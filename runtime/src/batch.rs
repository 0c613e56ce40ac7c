//! The rows of a call as a few merged axes, and each operand's place along them.

use crate::Error;
use crate::host_array::zeroed;
use crate::kernel::{Axis, MAX_RANK, Operand};
use crate::layout::{Shape, element_count};
use crate::view::View;
use crate::walk::{Walk, continues};

/// A refused row's number shares a 64-bit word with a 16-bit check.
pub(crate) const CHECK_BITS: u32 = 16;

/// A batch shape without its axes of extent 1, and with neighbours merged where every operand steps alike.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub rows: usize,
    /// 0 if there is one row or none.
    pub rank: usize,
    /// Fastest axis first, then ones.
    pub extents: [usize; MAX_RANK],
    /// For each merged axis, the fastest of the shape's axes in it, counted from the last.
    sources: [usize; MAX_RANK],
}

impl Batch {
    /// Every operand must broadcast to `shape`.
    pub fn new<'a>(shape: &[usize], operands: impl Iterator<Item = Bound<'a>> + Clone) -> Result<Self, Error> {
        let rows = element_count(shape)?;
        if rows >> (64 - CHECK_BITS) != 0 {
            return Err(Error::TooLarge { shape: shape.to_vec() });
        }
        let mut batch = Self { rows, rank: 0, extents: [1; MAX_RANK], sources: [0; MAX_RANK] };
        for (source, &extent) in shape.iter().rev().enumerate().filter(|&(_, &extent)| rows > 0 && extent > 1) {
            let steps_alike = |&last: &usize| {
                operands.clone().filter(|operand| operand.columns() > 0).all(|operand| {
                    continues(batch.extents[last], batch.stride(operand, last), operand.stride_from_last(source))
                })
            };
            match batch.rank.checked_sub(1).filter(steps_alike) {
                Some(last) => batch.extents[last] *= extent,
                None if batch.rank == MAX_RANK => {
                    return Err(Error::TooManyAxes { shape: shape.to_vec(), limit: MAX_RANK });
                }
                None => {
                    (batch.extents[batch.rank], batch.sources[batch.rank]) = (extent, source);
                    batch.rank += 1;
                }
            }
        }
        Ok(batch)
    }

    /// An operand's stride in bytes along a merged axis.
    pub fn stride(&self, operand: Bound<'_>, axis: usize) -> isize {
        if axis < self.rank { operand.stride_from_last(self.sources[axis]) } else { 0 }
    }

    /// The walk over all rows of any of the operand's columns.
    pub fn walk(&self, operand: Bound<'_>) -> Walk {
        Walk::new(operand.view.size, (0..self.rank).map(|axis| (self.extents[axis], self.stride(operand, axis))))
    }
}

/// A view whose shape ends in `dims`, the dimensions of one row's value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound<'a> {
    pub name: &'static str,
    pub dims: &'a [usize],
    pub view: &'a View<'a>,
    /// Whether it is a block program's per-row input, whose shape `[m]` stands for `[m, 1]`.
    pub per_row: bool,
}

impl<'a> Bound<'a> {
    pub fn new(operand: &Operand, view: &'a View<'a>) -> Self {
        let last = || &view.shape()[view.shape().len().saturating_sub(1)..];
        let dims = if operand.axis == Axis::Slice { last() } else { operand.dims };
        Self { name: operand.name, dims, view, per_row: operand.axis == Axis::Row }
    }

    /// The whole of a view as one column.
    pub fn whole(view: &'a View<'a>) -> Self {
        Self { name: "array", dims: &[], view, per_row: false }
    }

    pub fn batch_shape(self) -> &'a [usize] {
        &self.view.shape()[..self.view.shape().len() - self.dims.len()]
    }

    /// The shape that it takes part in broadcasting with.
    pub fn broadcast_shape(self) -> Shape {
        let mut shape = Shape::from_slice(self.batch_shape());
        if self.per_row {
            shape.push(1);
        }
        shape
    }

    pub fn is_resident(self) -> bool {
        self.view.stream.is_some()
    }

    pub fn columns(self) -> usize {
        self.dims.iter().product()
    }

    pub fn row_bytes(self) -> usize {
        self.columns() * self.view.size
    }

    /// The strides in bytes along `dims`.
    pub fn dim_strides(self) -> impl DoubleEndedIterator<Item = isize> {
        (self.batch_shape().len()..self.view.shape().len()).map(move |axis| self.view.stride(axis))
    }

    /// The address of row 0 of a column.
    pub fn column(self, mut column: usize) -> *mut u8 {
        let mut address = self.view.origin();
        for (&dim, stride) in self.dims.iter().rev().zip(self.dim_strides().rev()) {
            address = address.wrapping_offset((column % dim) as isize * stride);
            column /= dim;
        }
        address
    }

    /// The address of a host table in row-major order. If it has to be copied for that, the copy is put in `copies`.
    pub fn row_major_table(self, copies: &mut Vec<Vec<u64>>) -> Result<*const u8, Error> {
        let view = self.view;
        if view.layout.len() == 0 {
            return Ok(std::ptr::dangling::<u64>().cast());
        }
        if view.layout.is_row_major() {
            return Ok(view.origin());
        }
        let whole = Self::whole(view);
        let batch = Batch::new(view.shape(), [whole].into_iter())?;
        let mut copy = zeroed::<u64>((batch.rows * view.size).div_ceil(8))?;
        let address = copy.as_mut_ptr().cast();
        // SAFETY: the walk covers the view's own elements, and the copy has room for them.
        unsafe { batch.walk(whole).gather(view.origin(), 0..batch.rows, address) };
        copies.push(copy);
        Ok(address)
    }

    /// The stride in bytes along the batch axis `source` places before the last; 0 where the operand broadcasts.
    pub fn stride_from_last(self, source: usize) -> isize {
        let own = source.checked_sub(self.per_row.into());
        own.and_then(|own| self.batch_shape().len().checked_sub(own + 1)).map_or(0, |axis| self.view.stride(axis))
    }
}
