//! Views of memory on the host or the device. Each is derived from an operand by checked steps, so none reaches outside it.

use std::marker::PhantomData;

use ndarray::ArrayD;
use rowjet_abi::ElementType;

use super::DeviceView;
use super::slicing::{broadcasting, slicing};
use crate::array::host::{assemble, zeroed};
use crate::array::{Bound, Element, Input, Layout, Output, Residence, View, ViewMut, element_count, view, view_mut};
use crate::base::{Error, Location};
use crate::cuda::Borrowed;

/// A strided view of host or GPU memory, usable as an [`Input`]. No method but `to_host` copies anything.
///
/// ```
/// use rowjet_runtime::ArrayView;
///
/// let offsets = vec![0_usize, 2, 5];
/// let ends = ArrayView::of(&offsets).slice_axis(0, 1..)?;
/// assert_eq!(ends.to_host()?.as_slice(), Some(&[2_usize, 5][..]));
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct ArrayView<'a, T> {
    memory: Memory<'a>,
    layout: Layout,
    element: PhantomData<&'a T>,
}

/// A strided view of host or GPU memory, usable as an [`Output`]. It never reaches an element twice.
pub struct ArrayViewMut<'a, T> {
    memory: Memory<'a>,
    layout: Layout,
    element: PhantomData<&'a mut T>,
}

/// The buffer that a view's layout counts from.
#[derive(Clone, Copy)]
struct Memory<'a> {
    address: *mut u8,
    /// The view's own type, except that a view of `bool` may be of bytes that have any value.
    ty: ElementType,
    /// `None` on the host.
    residence: Option<Residence<'a>>,
}

// SAFETY: the address stands for a shared or exclusive borrow of elements, which are all `Send` and `Sync`.
unsafe impl Send for Memory<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Memory<'_> {}

slicing!(ArrayView);
slicing!(ArrayViewMut);
broadcasting!(ArrayView);

impl<'a, T: Element> ArrayView<'a, T> {
    /// A view of the whole of any input.
    pub fn of(input: &'a (impl Input<T> + ?Sized)) -> Self {
        // SAFETY: the input is of `T`.
        unsafe { Self::of_view(view(input)) }
    }

    /// # Safety
    ///
    /// The view's elements must be `T`, or bytes if `T` is `bool`.
    pub(crate) unsafe fn of_view(View { buffer, ty, layout, residence }: View<'a>) -> Self {
        Self { memory: Memory { address: buffer, ty, residence }, layout, element: PhantomData }
    }

    /// Where its elements are.
    pub fn location(&self) -> Location {
        self.memory.location()
    }

    /// Copies the view to a row-major array on the host. From a GPU, everything between its first and last element
    /// crosses the bus.
    pub fn to_host(&self) -> Result<ArrayD<T>, Error> {
        let Some(residence) = self.memory.residence else {
            // SAFETY: the view is of host memory, and of `T` or of bytes that stand for it.
            return unsafe { copy_on_host(&self.clone().erase()) };
        };
        let buffer = Borrowed::at(self.memory.address.addr() as u64, residence);
        let layout = self.layout.clone();
        if self.memory.ty == T::TYPE {
            // SAFETY: the layout lies within a buffer of `T`.
            return unsafe { DeviceView::<T>::new(buffer, layout) }.to_host();
        }
        // SAFETY: the layout lies within a buffer of bytes.
        let bytes = unsafe { DeviceView::<u8>::new(buffer, layout) }.to_host()?;
        // SAFETY: the bytes are in host memory, and `T` is `bool`.
        unsafe { copy_on_host(&view::<u8, _>(&bytes)) }
    }

    pub(super) fn erase(self) -> View<'a> {
        self.memory.with(self.layout)
    }
}

impl<'a, T: Element> ArrayViewMut<'a, T> {
    /// A view of the whole of any output.
    pub fn of(output: &'a mut (impl Output<T> + ?Sized)) -> Self {
        let View { buffer, ty, layout, residence } = view_mut(output).0;
        Self { memory: Memory { address: buffer, ty, residence }, layout, element: PhantomData }
    }

    /// Where its elements are.
    pub fn location(&self) -> Location {
        self.memory.location()
    }

    /// The same elements, for reading.
    pub fn view(&self) -> ArrayView<'_, T> {
        ArrayView { memory: self.memory, layout: self.layout.clone(), element: PhantomData }
    }

    /// The same elements, borrowed for a shorter time.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        ArrayViewMut { memory: self.memory, layout: self.layout.clone(), element: PhantomData }
    }

    /// The elements before an index along an axis, and the rest. One call may read the one and write the other.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self), Error> {
        // The view reaches no element twice, so the two parts share none.
        let before = Self { memory: self.memory, layout: self.layout.clone(), element: PhantomData };
        Ok((before.slice_axis(axis, ..index)?, self.slice_axis(axis, index..)?))
    }

    pub(super) fn erase(self) -> ViewMut<'a> {
        // SAFETY: a mutable view is exclusive and free of overlap.
        unsafe { self.memory.with(self.layout).assume_exclusive() }
    }
}

impl<'a> Memory<'a> {
    fn location(self) -> Location {
        if self.residence.is_some() { Location::Device } else { Location::Host }
    }

    fn with(self, layout: Layout) -> View<'a> {
        View { buffer: self.address, ty: self.ty, layout, residence: self.residence }
    }
}

/// A row-major copy of a view.
///
/// # Safety
///
/// The view must be of host memory. Its elements must be `T`, or bytes if `T` is `bool`.
unsafe fn copy_on_host<T: Element>(view: &View<'_>) -> Result<ArrayD<T>, Error> {
    let len = element_count(view.shape())?;
    let mut elements = zeroed::<T>(len)?;
    let packed = elements.as_mut_ptr().cast::<u8>();
    if len > 0 {
        // SAFETY: the walk covers the view's own elements, and the vector has as many.
        unsafe { Bound::whole(view).walk()?.gather(view.origin(), 0..len, packed) };
    }
    if view.ty != T::TYPE {
        // SAFETY: each element is one byte. None is read as a `bool` before it is 0 or 1.
        let bytes = unsafe { std::slice::from_raw_parts_mut(packed, len) };
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
    assemble(&Layout::row_major(view.shape()), elements)
}
