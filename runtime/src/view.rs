//! Operands with their element type erased.

use std::marker::PhantomData;
use std::ops::Range;

use crate::gpu::Stream;
use crate::layout::Layout;

/// A borrowed, strided array in host or GPU memory. Every element that its layout reaches is valid for `'a`.
#[derive(Debug)]
pub struct View<'a> {
    /// The buffer that the layout counts from. It is a GPU address if there is a `stream`.
    pub(crate) buffer: *mut u8,
    /// Bytes in one element.
    pub(crate) size: usize,
    pub(crate) layout: Layout,
    /// For resident memory, the stream after whose pending work it may be used.
    pub(crate) stream: Option<&'a Stream>,
}

/// A [`View`] that is borrowed exclusively and reaches no element twice.
#[derive(Debug)]
pub struct ViewMut<'a>(pub(crate) View<'a>, PhantomData<&'a mut [u8]>);

// SAFETY: a view is a shared borrow of elements, which are all `Sync`. Threads write through a `ViewMut` only within a
// call that holds it exclusively, each to its own rows.
unsafe impl Sync for View<'_> {}

impl ViewMut<'_> {
    /// Part of the first axis.
    pub(crate) fn rows(&mut self, rows: Range<usize>) -> ViewMut<'_> {
        ViewMut(self.0.rows(rows), PhantomData)
    }
}

impl<'a> View<'a> {
    /// # Safety
    ///
    /// Every element that `layout` reaches from `buffer` must be a `T` in host memory, borrowed for `'a`.
    pub(crate) unsafe fn host<T>(buffer: *const T, layout: Layout) -> Self {
        Self { buffer: buffer.cast_mut().cast(), size: size_of::<T>(), layout, stream: None }
    }

    /// # Safety
    ///
    /// The view must come from an exclusive borrow, and reach no element twice.
    pub(crate) unsafe fn assume_exclusive(self) -> ViewMut<'a> {
        ViewMut(self, PhantomData)
    }

    pub(crate) fn reborrow(&self) -> View<'_> {
        View { layout: self.layout.clone(), ..*self }
    }

    /// Part of the first axis.
    pub(crate) fn rows(&self, rows: Range<usize>) -> View<'_> {
        let layout = self.layout.clone().slice_axis(0, rows.into()).expect("the rows are within the view");
        View { layout, ..*self }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The address of the element whose indices are all zero.
    pub(crate) fn origin(&self) -> *mut u8 {
        self.buffer.wrapping_offset(self.layout.offset.wrapping_mul(self.size as isize))
    }

    /// The bytes from one element to the next along `axis`: 0 if there is no next, so that the axis broadcasts.
    pub(crate) fn stride(&self, axis: usize) -> isize {
        if self.layout.shape[axis] <= 1 { 0 } else { self.layout.strides[axis].wrapping_mul(self.size as isize) }
    }
}
