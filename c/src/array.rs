//! Arrays as C describes them.

use std::ffi::c_char;

use rowjet_runtime::by_name::{AnyView, AnyViewMut, ElementType, RawArray};
use rowjet_runtime::{ArrayView, Device, Element, Error, Location};

use crate::failure::Failure;
use crate::pointers::{list, required, text};

const MAX_AXES: usize = 16;

/// The `rowjet_type` of an element type.
pub(crate) fn type_number(element: ElementType) -> i32 {
    ElementType::ALL.iter().position(|&known| known == element).expect("every type is listed") as i32
}

/// `rowjet_array`. Here and in the other structs a flag is a byte, since C may have put anything in it.
#[repr(C)]
pub struct Array {
    name: *const c_char,
    data: *mut u8,
    ty: i32,
    has_strides: u8,
    is_on_gpu: u8,
    axes: usize,
    shape: [usize; MAX_AXES],
    strides: [isize; MAX_AXES],
}

impl Array {
    /// Describes a result.
    pub(crate) fn of(name: *const c_char, raw: RawArray<'_>) -> Result<Self, Failure> {
        let axes = validate_axes(raw.shape.len())?;
        Ok(Self {
            name,
            data: raw.address,
            ty: type_number(raw.element),
            has_strides: 1,
            is_on_gpu: (raw.location == Location::Device).into(),
            axes,
            shape: std::array::from_fn(|axis| raw.shape.get(axis).copied().unwrap_or(0)),
            strides: std::array::from_fn(|axis| raw.strides.get(axis).copied().unwrap_or(0)),
        })
    }

    /// `name` is what messages call it.
    pub(crate) unsafe fn view<'a>(&self, name: &str, device: &'a Device) -> Result<AnyView<'a>, Failure> {
        // SAFETY: the caller vouches for the memory.
        self.with_raw(|raw| unsafe { AnyView::from_raw(raw, device) }).map_err(|failure| failure.about(name))
    }

    pub(crate) unsafe fn view_mut<'a>(&self, name: &str, device: &'a Device) -> Result<AnyViewMut<'a>, Failure> {
        // SAFETY: the caller vouches for the memory.
        self.with_raw(|raw| unsafe { AnyViewMut::from_raw(raw, device) }).map_err(|failure| failure.about(name))
    }

    fn with_raw<R>(&self, make: impl FnOnce(RawArray<'_>) -> Result<R, Error>) -> Result<R, Failure> {
        let unknown_type = || Failure::invalid(format!("{} is not an element type", self.ty));
        let element = *ElementType::ALL.get(self.ty as usize).ok_or_else(unknown_type)?;
        let shape = &self.shape[..validate_axes(self.axes)?];
        let mut strides = self.strides;
        if self.has_strides == 0 {
            let mut step = 1_isize;
            for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
                *stride = step;
                // A shape that overflows here is refused for its size.
                step = step.wrapping_mul(extent as isize);
            }
        }
        let location = if self.is_on_gpu == 0 { Location::Host } else { Location::Device };
        Ok(make(RawArray::new(self.data, element, shape, &strides[..shape.len()], location))?)
    }
}

/// The arrays of a list, each with its name. No two may have the same.
pub(crate) unsafe fn named<'a>(
    what: &str,
    arrays: (*const Array, usize),
) -> Result<Vec<(&'a str, &'a Array)>, Failure> {
    let mut named: Vec<(&str, &Array)> = Vec::new();
    // SAFETY: as the caller promises.
    for array in unsafe { list(what, arrays) }? {
        // SAFETY: as above.
        let name = unsafe { text("the name of an array", array.name) }?;
        if named.iter().any(|&(earlier, _)| earlier == name) {
            return Err(Failure::invalid(format!("{what} has `{name}` twice")));
        }
        named.push((name, array));
    }
    Ok(named)
}

/// A view of an array that must be there, and have elements of one type.
pub(crate) unsafe fn typed<'a, T: Element>(
    name: &str,
    array: *const Array,
    device: &'a Device,
) -> Result<ArrayView<'a, T>, Failure> {
    // SAFETY: as the caller promises.
    let view = unsafe { required(&format!("`{name}`"), array)?.view(name, device) }?;
    let found = view.element().name();
    let expected = std::any::type_name::<T>();
    view.typed().ok_or_else(|| Failure::invalid(format!("`{name}` has elements of type {found}, and needs {expected}")))
}

fn validate_axes(axes: usize) -> Result<usize, Failure> {
    match axes <= MAX_AXES {
        true => Ok(axes),
        false => Err(Failure::invalid(format!("an array has {axes} axes, and the most is {MAX_AXES}"))),
    }
}
