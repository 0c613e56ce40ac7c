//! Checking what is passed for a parameter.

use rowjet_abi::ElementType;

use super::view::taken_as;
use super::{Parameter, position};
use crate::array::numbers::read_bits;
use crate::array::{View, same_shape};
use crate::base::Error;

/// The position of the parameter that has this name.
pub(super) fn parameter(kernel: &'static str, parameters: &'static [Parameter], name: &str) -> Result<usize, Error> {
    position(kernel, "argument", parameters.iter().map(|parameter| parameter.name), name)
}

/// Checks that a view's elements can be taken as `expected`, and marks them so.
pub(super) fn take_as(
    kernel: &'static str,
    argument: &'static str,
    expected: ElementType,
    view: &mut View<'_>,
) -> Result<(), Error> {
    let wrong = || Error::WrongElement { kernel, argument, found: view.ty.name(), expected: expected.name() };
    view.ty = taken_as(view.ty, expected).ok_or_else(wrong)?;
    Ok(())
}

/// Appends the bits of each number of a uniform argument, in row-major order. Its type must have been checked.
pub(super) fn push_uniform(
    kernel: &'static str,
    parameter: &Parameter,
    view: &View<'_>,
    words: &mut Vec<u64>,
) -> Result<(), Error> {
    let invalid = |cause| Err(Error::InvalidArgument { kernel, argument: parameter.name, cause });
    let dims = parameter.dims;
    if view.is_resident() {
        return invalid("it is uniform, so it must be in host memory".into());
    }
    if !same_shape(view.shape(), dims) {
        let expected = if dims.is_empty() { "one number".into() } else { format!("one value of shape {dims:?}") };
        return invalid(format!("it is uniform, so it must be {expected}, and it has shape {:?}", view.shape()));
    }
    for number in 0..view.layout.len() {
        let mut address = view.origin();
        let mut rest = number;
        for (axis, dim) in dims.iter().enumerate().rev() {
            address = address.wrapping_offset((rest % dim) as isize * view.stride(axis));
            rest /= dim;
        }
        // SAFETY: this is one of the view's own elements, in host memory.
        let bits = unsafe { read_bits(address, view.size()) };
        words.push(if parameter.element == ElementType::Bool { u64::from(bits != 0) } else { bits });
    }
    Ok(())
}
