//! The named arrays that a call, a pass or a fit gives.

use std::ffi::{CStr, CString, c_char};

use rowjet_runtime::Element;
use rowjet_runtime::by_name::AnyArray;
use rowjet_runtime::ndarray::{self, Dimension};

use crate::array::Array;
use crate::failure::Failure;
use crate::outgoing::{c_string, store};

/// `rowjet_results`.
pub struct Results {
    described: Vec<Array>,
    /// What each description points to.
    owned: Vec<(CString, AnyArray)>,
    note: CString,
}

impl Results {
    pub(crate) fn new<'n>(
        arrays: impl IntoIterator<Item = (&'n str, AnyArray)>,
        note: impl ToString,
    ) -> Result<Self, Failure> {
        let mut owned: Vec<_> = arrays.into_iter().map(|(name, array)| (c_string(name), array)).collect();
        let described = owned.iter_mut().map(|(name, array)| Array::of(name.as_ptr(), array.raw()));
        Ok(Self { described: described.collect::<Result<_, _>>()?, owned, note: c_string(&note.to_string()) })
    }
}

pub(crate) fn any<T: Element>(array: ndarray::Array<T, impl Dimension>) -> AnyArray {
    rowjet_runtime::Array::Host(array.into_dyn()).into()
}

pub unsafe fn results_list(results: *const Results, count: *mut usize) -> *const Array {
    // SAFETY: as the caller promises.
    unsafe {
        let described = results.as_ref().map_or(&[][..], |results| &results.described);
        store(count, described.len());
        described.as_ptr()
    }
}

pub unsafe fn results_find(results: *const Results, name: *const c_char) -> *const Array {
    // SAFETY: as the caller promises.
    let Some(results) = unsafe { results.as_ref() }.filter(|_| !name.is_null()) else { return std::ptr::null() };
    // SAFETY: as above.
    let name = unsafe { CStr::from_ptr(name) };
    let position = results.owned.iter().position(|(known, _)| **known == *name);
    position.map_or(std::ptr::null(), |position| &results.described[position])
}

pub unsafe fn results_note(results: *const Results) -> *const c_char {
    // SAFETY: as the caller promises.
    unsafe { results.as_ref() }.map_or(c"".as_ptr(), |results| results.note.as_ptr())
}
