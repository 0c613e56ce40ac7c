//! Views of GPU memory. Each is derived from a buffer by checked steps, so none reaches outside it.

use std::fmt;
use std::marker::PhantomData;

use ndarray::{ArrayD, ArrayViewD, Slice};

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

macro_rules! shared_methods {
    ($view:ident) => {
        impl<'a, T: Element> $view<'a, T> {
            /// # Safety
            ///
            /// The layout must lie within a buffer of `T`. For a mutable view it must be free of overlap, and the
            /// borrow exclusive.
            pub(crate) unsafe fn new(buffer: Borrowed<'a>, layout: Layout) -> Self {
                Self { buffer, layout, element: PhantomData }
            }

            /// The extent of each axis.
            pub fn shape(&self) -> &[usize] {
                &self.layout.shape
            }

            /// The elements from one position to the next along each axis.
            pub fn strides(&self) -> &[isize] {
                &self.layout.strides
            }

            /// Keeps part of an axis: a range such as `2..10`, or an [`ndarray::Slice`] with a step.
            ///
            /// As in ndarray, negative bounds count from the end and a negative step walks the range backwards.
            pub fn slice_axis(self, axis: usize, slice: impl Into<Slice>) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.slice_axis(axis, slice.into())?, ..self })
            }

            /// Keeps one position along an axis, and removes the axis.
            pub fn index_axis(self, axis: usize, index: usize) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.index_axis(axis, index)?, ..self })
            }

            /// Reverses the order of the elements along an axis.
            pub fn invert_axis(self, axis: usize) -> Result<Self, Error> {
                self.slice_axis(axis, Slice::new(0, None, -1))
            }

            /// Makes two axes of one: `outer` runs of `inner` consecutive positions.
            pub fn split_axis(self, axis: usize, outer: usize, inner: usize) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.split_axis(axis, outer, inner)?, ..self })
            }

            /// Reorders the axes: axis `i` of the result is axis `axes[i]` of this view.
            pub fn permuted_axes(self, axes: &[usize]) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.permuted_axes(axes)?, ..self })
            }

            /// Transposes: reverses the order of the axes.
            pub fn reversed_axes(self) -> Self {
                Self { layout: self.layout.reversed_axes(), ..self }
            }

            /// Lays a row-major shape over the start of a contiguous, row-major view, which may be longer.
            pub fn shaped(self, shape: &[usize]) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.reshape(shape)?, ..self })
            }
        }

        impl<T> fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Layout { shape, strides, .. } = &self.layout;
                f.debug_struct(stringify!($view)).field("shape", shape).field("strides", strides).finish()
            }
        }
    };
}

shared_methods!(DeviceView);
shared_methods!(DeviceViewMut);

impl<'a, T: Element> DeviceView<'a, T> {
    /// Repeats the view to a larger shape, by NumPy's rules.
    pub fn broadcast(self, shape: &[usize]) -> Result<Self, Error> {
        Ok(Self { layout: self.layout.broadcast(shape)?, ..self })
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
    // SAFETY: as the caller promises, and the vector has room.
    unsafe { memory.download(first as usize, len, elements.as_mut_ptr()) }?;
    Ok(elements)
}
