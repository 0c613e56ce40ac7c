//! Views of GPU memory. Each is derived from a buffer by checked steps, so none reaches outside it.

use std::marker::PhantomData;

use ndarray::{ArrayD, ArrayViewD};

use super::slicing::{broadcasting, slicing};
use crate::array::host::{assemble, host_output, zeroed};
use crate::array::{Element, Layout, View, ViewMut};
use crate::base::Error;
use crate::cuda::Borrowed;

/// A strided view of GPU memory, usable as an [`Input`](crate::Input). No method but `to_host` copies anything.
#[derive(Clone)]
pub struct DeviceView<'a, T> {
    buffer: Borrowed<'a>,
    layout: Layout,
    element: PhantomData<&'a T>,
}

/// A strided view of GPU memory, usable as an [`Output`](crate::Output). It never reaches an element twice.
pub struct DeviceViewMut<'a, T> {
    buffer: Borrowed<'a>,
    layout: Layout,
    element: PhantomData<&'a mut T>,
}

slicing!(DeviceView);
slicing!(DeviceViewMut);
broadcasting!(DeviceView);

impl<'a, T: Element> DeviceView<'a, T> {
    /// # Safety
    ///
    /// The layout must lie within a buffer of `T`.
    pub(crate) unsafe fn new(buffer: Borrowed<'a>, layout: Layout) -> Self {
        Self { buffer, layout, element: PhantomData }
    }

    /// Copies the view to a row-major array on the host. Everything between its first and last element crosses the bus.
    pub fn to_host(&self) -> Result<ArrayD<T>, Error> {
        let span = self.span_on_host()?;
        if self.layout.is_row_major() {
            return assemble(&self.layout, span);
        }
        let view = ArrayViewD::from_shape(self.layout.for_ndarray(), &span)
            .map_err(|_| Error::TooLarge { shape: self.shape().to_vec() })?;
        let mut array = host_output(self.shape(), &[])?;
        array.assign(&view);
        Ok(array)
    }

    pub(super) fn span_on_host(&self) -> Result<Vec<T>, Error> {
        // SAFETY: the view holds `T`.
        unsafe { download_span(self.buffer, &self.layout) }
    }

    pub(crate) fn erase(self) -> View<'a> {
        let buffer = std::ptr::without_provenance_mut(self.buffer.address as usize);
        View { buffer, ty: T::TYPE, layout: self.layout, residence: Some(self.buffer.residence) }
    }
}

impl<'a, T: Element> DeviceViewMut<'a, T> {
    /// # Safety
    ///
    /// The layout must lie within a buffer of `T` and be free of overlap, and the borrow must be exclusive.
    pub(crate) unsafe fn new(buffer: Borrowed<'a>, layout: Layout) -> Self {
        Self { buffer, layout, element: PhantomData }
    }

    /// The same elements, for reading.
    pub fn view(&self) -> DeviceView<'_, T> {
        DeviceView { buffer: self.buffer, layout: self.layout.clone(), element: PhantomData }
    }

    /// The same elements, borrowed for a shorter time.
    pub fn view_mut(&mut self) -> DeviceViewMut<'_, T> {
        DeviceViewMut { buffer: self.buffer, layout: self.layout.clone(), element: PhantomData }
    }

    pub(crate) fn erase(self) -> ViewMut<'a> {
        let view = DeviceView::<T> { buffer: self.buffer, layout: self.layout, element: PhantomData };
        // SAFETY: a mutable view is exclusive and free of overlap.
        unsafe { view.erase().assume_exclusive() }
    }
}

/// Copies to the host the elements from the lowest that a layout reaches to the highest.
///
/// # Safety
///
/// The layout must lie within the memory, whose elements must be valid values of `T`.
unsafe fn download_span<T: Element>(memory: Borrowed<'_>, layout: &Layout) -> Result<Vec<T>, Error> {
    let (first, len) = layout.span();
    let mut elements = zeroed::<T>(len)?;
    // SAFETY: as the caller promises, and the vector is long enough.
    unsafe { memory.download(first as usize, len, elements.as_mut_ptr()) }?;
    Ok(elements)
}
