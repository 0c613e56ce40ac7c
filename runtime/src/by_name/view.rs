//! Borrowed arrays whose element type is known only at run time, and making them from another library's memory.

use rowjet_abi::ElementType;

use super::overlap::reaches_an_element_twice;
use crate::array::{Element, Input, Layout, Output, Residence, View, ViewMut, element_count, view, view_mut};
use crate::base::{Error, Location};
use crate::device::Device;
use crate::resident::ArrayView;

/// A strided view of host or GPU memory, of any element type.
#[derive(Debug)]
pub struct AnyView<'a>(pub(super) View<'a>);

/// The same, borrowed exclusively. It never reaches an element twice.
#[derive(Debug)]
pub struct AnyViewMut<'a>(pub(super) ViewMut<'a>);

// SAFETY: a view stands for a shared or exclusive borrow of elements, which are all `Send` and `Sync`.
unsafe impl Send for AnyView<'_> {}
// SAFETY: as for a shared view.
unsafe impl Send for AnyViewMut<'_> {}

/// Where the elements of an array are, as NumPy, DLPack or C describe them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RawArray<'s> {
    /// The element whose indices are all zero.
    pub address: *mut u8,
    /// The type of the elements.
    pub element: ElementType,
    /// The extent of each axis.
    pub shape: &'s [usize],
    /// The elements from one position to the next along each axis.
    pub strides: &'s [isize],
    /// Whose address it is.
    pub location: Location,
}

impl<'a> AnyView<'a> {
    /// A view of the whole of any input. Bytes could be `u8` or `bool`, so name their type: `AnyView::of::<u8>(..)`.
    pub fn of<T>(input: &'a (impl Input<T> + ?Sized)) -> Self {
        Self(view(input))
    }

    /// A view of memory that something else owns. The device is used only if that is on a GPU.
    ///
    /// It is an error if the address is null or misaligned, or if the layout could not lie in any memory.
    ///
    /// # Safety
    ///
    /// Every element that the layout reaches must be readable for `'a`, and nothing may write to it during a call. A
    /// `bool` may be any byte. GPU memory must be in the device's context, and ready once the work now in its stream is
    /// done.
    pub unsafe fn from_raw(raw: RawArray<'_>, device: &'a Device) -> Result<Self, Error> {
        // Bytes stand for `bool`s whatever their values, so nothing ever reads these as Rust's `bool`.
        let ty = if raw.element == ElementType::Bool { ElementType::U8 } else { raw.element };
        let layout = raw.layout()?;
        let buffer = if layout.len() == 0 { std::ptr::dangling_mut::<u64>().cast() } else { raw.address };
        let residence = (raw.location == Location::Device).then(|| foreign_residence(device)).transpose()?;
        Ok(Self(View { buffer, ty, layout, residence }))
    }

    /// The type of its elements.
    pub fn element(&self) -> ElementType {
        self.0.ty
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// Where its elements are.
    pub fn location(&self) -> Location {
        location(&self.0)
    }

    /// The same view as an [`Input`], if its elements can be taken as `T`.
    ///
    /// Bytes can be taken as `bool`, and `u64` and `usize` as each other.
    pub fn typed<T: Element>(self) -> Option<ArrayView<'a, T>> {
        let ty = taken_as(self.0.ty, T::TYPE)?;
        // SAFETY: the elements are `T`, or bytes that stand for it.
        Some(unsafe { ArrayView::of_view(View { ty, ..self.0 }) })
    }
}

impl Clone for AnyView<'_> {
    fn clone(&self) -> Self {
        Self(View { layout: self.0.layout.clone(), ..self.0 })
    }
}

impl<'a> AnyViewMut<'a> {
    /// A view of the whole of any output.
    pub fn of<T>(output: &'a mut (impl Output<T> + ?Sized)) -> Self {
        Self(view_mut(output))
    }

    /// Like [`AnyView::from_raw`]. It is also an error if the layout may reach an element twice.
    ///
    /// # Safety
    ///
    /// As for that, and the elements must be writable. Nothing outside a call may read them during it. A call itself
    /// refuses operands that overlap.
    pub unsafe fn from_raw(raw: RawArray<'_>, device: &'a Device) -> Result<Self, Error> {
        // SAFETY: as the caller promises.
        let AnyView(view) = unsafe { AnyView::from_raw(raw, device) }?;
        if reaches_an_element_twice(&view.layout) {
            return Err(raw.invalid("it is written to, and some of its elements may share memory"));
        }
        // SAFETY: the caller lends it exclusively, and no element is reached twice.
        Ok(Self(unsafe { view.assume_exclusive() }))
    }

    /// The same elements, for reading.
    pub fn view(&self) -> AnyView<'_> {
        AnyView(self.0.0.reborrow())
    }
}

impl<'s> RawArray<'s> {
    /// A description, which nothing checks until a view is made of it.
    pub fn new(
        address: *mut u8,
        element: ElementType,
        shape: &'s [usize],
        strides: &'s [isize],
        location: Location,
    ) -> Self {
        Self { address, element, shape, strides, location }
    }

    pub(super) fn of(view: &View<'_>, layout: &'s Layout) -> Self {
        let Layout { shape, strides, .. } = layout;
        Self { address: view.origin(), element: view.ty, shape, strides, location: location(view) }
    }

    fn layout(&self) -> Result<Layout, Error> {
        if self.strides.len() != self.shape.len() {
            return Err(self.invalid("it needs one stride for each axis"));
        }
        if element_count(self.shape)? == 0 {
            return Ok(Layout::row_major(self.shape));
        }
        if self.address.is_null() {
            return Err(self.invalid("its address is null"));
        }
        if !self.address.addr().is_multiple_of(self.element.size()) {
            return Err(self.invalid("its address is not a multiple of an element's size"));
        }
        let axes = || self.shape.iter().zip(self.strides);
        let reach = |(&extent, &stride): (&usize, &isize)| (extent - 1).saturating_mul(stride.unsigned_abs());
        let span = axes().map(reach).fold(1, usize::saturating_add);
        if isize::try_from(span.saturating_mul(self.element.size())).is_err() {
            return Err(self.invalid("its strides reach past all memory"));
        }
        // No step is taken along an axis of one element, so other libraries leave anything in its stride.
        let strides = axes().map(|(&extent, &stride)| if extent == 1 { 0 } else { stride }).collect();
        Ok(Layout { shape: self.shape.into(), strides, offset: 0 })
    }

    fn invalid(&self, cause: &'static str) -> Error {
        Error::InvalidArray { shape: self.shape.to_vec(), strides: self.strides.to_vec(), cause }
    }
}

/// The type that a view of `found` has when it is passed for `expected`, if it may be.
pub(super) fn taken_as(found: ElementType, expected: ElementType) -> Option<ElementType> {
    use ElementType::{U64, Usize};
    match (found, expected) {
        (U64, Usize) | (Usize, U64) => Some(expected),
        _ => found.stands_for(expected).then_some(found),
    }
}

fn location(view: &View<'_>) -> Location {
    if view.is_resident() { Location::Device } else { Location::Host }
}

/// The residence of another library's memory. As with cudarc's, its owner may use it as soon as a call returns.
fn foreign_residence(device: &Device) -> Result<Residence<'_>, Error> {
    #[cfg(feature = "cuda")]
    return Ok(Residence { stream: &device.gpu()?.stream, is_cudarc_slice: true });
    #[cfg(not(feature = "cuda"))]
    device.gpu()?.unreachable()
}
