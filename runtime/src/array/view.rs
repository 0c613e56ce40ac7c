//! A borrowed array whose element type is known only at run time.

use std::marker::PhantomData;
use std::ops::Range;

#[cfg(feature = "cuda")]
pub(crate) use cudarc::driver::CudaStream as Stream;
use rowjet_abi::ElementType;

use super::{Element, Layout};

/// Without the `cuda` feature there are no streams, and so no resident arrays.
#[cfg(not(feature = "cuda"))]
#[derive(Debug)]
pub(crate) enum Stream {}

/// A borrowed, strided array in host or GPU memory. Every element that its layout reaches is valid for `'a`.
#[derive(Debug)]
pub struct View<'a> {
    /// The buffer that the layout counts from. It is a GPU address if the array is resident.
    pub(crate) buffer: *mut u8,
    pub(crate) ty: ElementType,
    pub(crate) layout: Layout,
    /// `None` in host memory.
    pub(crate) residence: Option<Residence<'a>>,
}

/// What the runtime must know to use an array in GPU memory safely.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub(crate) struct Residence<'a> {
    /// The array may be used once the work now in this stream is done.
    pub stream: &'a Stream,
    /// Whether it is borrowed straight from one of cudarc's slices. Its owner may then use it in any stream as soon as
    /// a call returns, so the call must leave nothing running.
    pub is_cudarc_slice: bool,
}

/// A [`View`] that is borrowed exclusively and reaches no element twice.
#[derive(Debug)]
pub struct ViewMut<'a>(pub(crate) View<'a>, PhantomData<&'a mut [u8]>);

// SAFETY: a view is a shared borrow of elements, which are all `Sync`. Threads write through a `ViewMut` only within a
// call that holds it exclusively, each to its own rows.
unsafe impl Sync for View<'_> {}

impl ViewMut<'_> {
    pub(crate) fn reborrow_mut(&mut self) -> ViewMut<'_> {
        ViewMut(self.0.reborrow(), PhantomData)
    }
}

impl<'a> View<'a> {
    /// # Safety
    ///
    /// Every element that `layout` reaches from `buffer` must be a `T` in host memory, borrowed for `'a`.
    pub(crate) unsafe fn host<T: Element>(buffer: *const T, layout: Layout) -> Self {
        Self { buffer: buffer.cast_mut().cast(), ty: T::TYPE, layout, residence: None }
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

    /// The bytes in one element.
    pub(crate) fn size(&self) -> usize {
        self.ty.size()
    }

    /// The bytes in all the elements that it reaches, counting each as often as it is reached.
    pub(crate) fn bytes(&self) -> usize {
        self.layout.len().saturating_mul(self.size())
    }

    pub(crate) fn is_resident(&self) -> bool {
        self.residence.is_some()
    }

    /// The address of the element whose indices are all zero.
    pub(crate) fn origin(&self) -> *mut u8 {
        self.buffer.wrapping_offset(self.layout.offset.wrapping_mul(self.size() as isize))
    }

    /// The bytes from one element to the next along `axis`: 0 if there is no next, so that the axis broadcasts.
    pub(crate) fn stride(&self, axis: usize) -> isize {
        if self.layout.shape[axis] <= 1 { 0 } else { self.layout.strides[axis].wrapping_mul(self.size() as isize) }
    }
}
