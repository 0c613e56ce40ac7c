//! Reading what C passes. A pointer that is not null must be valid, as the header describes it, for the lifetime asked for.

use std::ffi::{CStr, c_char};

use crate::failure::Failure;

/// `what` names the pointer in a message.
pub(crate) unsafe fn required<'a, T>(what: &str, pointer: *const T) -> Result<&'a T, Failure> {
    // SAFETY: as the caller promises.
    unsafe { pointer.as_ref() }.ok_or_else(|| Failure::invalid(format!("{what} is NULL")))
}

pub(crate) unsafe fn list<'a, T>(what: &str, (first, count): (*const T, usize)) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: as the caller promises.
    unsafe { required(what, first).map(|_| std::slice::from_raw_parts(first, count)) }
}

pub(crate) unsafe fn text<'a>(what: &str, pointer: *const c_char) -> Result<&'a str, Failure> {
    // SAFETY: as the caller promises.
    unsafe { optional_text(what, pointer) }?.ok_or_else(|| Failure::invalid(format!("{what} is NULL")))
}

pub(crate) unsafe fn optional_text<'a>(what: &str, pointer: *const c_char) -> Result<Option<&'a str>, Failure> {
    // SAFETY: as the caller promises.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| Failure::invalid(format!("{what} is not UTF-8")))
}
