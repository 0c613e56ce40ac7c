//! An array bound to the operand that it was passed for, which tells its batch axes from the dimensions of a row's value.

use rowjet_abi::{Access, Axes, Operand};

use super::host::zeroed;
use super::walk::{Walk, continues};
use super::{Batch, Shape, View};
use crate::base::Error;

/// A view whose shape ends in `dims`, the dimensions of one row's value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound<'a> {
    pub name: &'static str,
    pub dims: &'a [usize],
    pub view: &'a View<'a>,
    /// Whether it varies over only the rows of a block, so that its batch shape `[m]` stands for `[m, 1]`.
    pub per_row: bool,
}

impl<'a> Bound<'a> {
    /// Dimensions that are known only at run time, such as a slice's one, are those of the view's last axes.
    pub fn new(operand: &Operand<'static>, view: &'a View<'a>) -> Self {
        let last_axes = |count: usize| &view.shape()[view.shape().len().saturating_sub(count)..];
        let dims = match operand.access {
            Access::Slice => last_axes(1),
            _ if operand.lengths.is_empty() => operand.dims,
            _ => last_axes(operand.dims.len()),
        };
        Self { name: operand.name, dims, view, per_row: operand.axes == Axes::Rows }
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
        self.view.is_resident()
    }

    pub fn columns(self) -> usize {
        self.dims.iter().product()
    }

    pub fn row_bytes(self) -> usize {
        self.columns() * self.view.size()
    }

    /// The strides in bytes along `dims`.
    pub fn dim_strides(self) -> impl DoubleEndedIterator<Item = isize> {
        (self.batch_shape().len()..self.view.shape().len()).map(move |axis| self.view.stride(axis))
    }

    /// The bytes from one column to the next, if that is the same for all.
    pub fn column_stride(self) -> Option<isize> {
        let mut axes = self.dims.iter().rev().zip(self.dim_strides().rev()).filter(|(dim, _)| **dim > 1);
        let Some((&fastest, stride)) = axes.next() else { return Some(0) };
        axes.try_fold(fastest, |columns, (&dim, next)| continues(columns, stride, next).then(|| columns * dim))?;
        Some(stride)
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

    /// The walk over the positions of its own batch shape, in row-major order.
    pub fn walk(self) -> Result<Walk, Error> {
        Ok(Batch::new(self.batch_shape(), [self].into_iter())?.walk(self))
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
        let mut copy = zeroed::<u64>(view.bytes().div_ceil(size_of::<u64>()))?;
        let address = copy.as_mut_ptr().cast();
        // SAFETY: the walk covers the view's own elements, and the copy holds them all.
        unsafe { Self::whole(view).walk()?.gather(view.origin(), 0..view.layout.len(), address) };
        copies.push(copy);
        Ok(address)
    }

    /// The stride in bytes along an axis of the call's batch, counting its last as 0. It is 0 where the operand broadcasts.
    pub fn stride_from_last(self, from_last: usize) -> isize {
        // An operand that varies only by row lacks the block's last axis.
        let Some(own_from_last) = from_last.checked_sub(self.per_row.into()) else { return 0 };
        match self.batch_shape().len().checked_sub(own_from_last + 1) {
            Some(axis) => self.view.stride(axis),
            None => 0,
        }
    }
}
