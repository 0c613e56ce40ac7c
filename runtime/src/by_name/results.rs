//! The arrays that a call writes: the caller's own, and those that it allocates.

use super::{AnyArray, AnyViewMut, Field, Method};
use crate::array::{View, ViewMut};
use crate::base::{Error, Location};
use crate::device::Device;

/// The arrays that a [`Call`](super::Call) allocated: one for each field that was given no output.
#[derive(Debug)]
pub struct Results {
    fields: &'static [Field],
    arrays: Vec<Option<AnyArray>>,
    records: Option<usize>,
}

impl Results {
    /// The array of a field.
    pub fn get(&self, field: &str) -> Option<&AnyArray> {
        self.arrays[self.fields.iter().position(|known| known.name == field)?].as_ref()
    }

    /// How many records all the rows pushed, if the program pushes any.
    pub fn records(&self) -> Option<usize> {
        self.records
    }

    /// The arrays, in the order of [`Method::fields`].
    pub fn into_arrays(self) -> impl Iterator<Item = (&'static Field, AnyArray)> {
        self.fields.iter().zip(self.arrays).filter_map(|(field, array)| Some((field, array?)))
    }
}

/// Where each field of a running call goes.
pub(super) struct Destinations<'a> {
    pub method: &'static Method,
    pub device: &'a Device,
    pub location: Location,
    pub is_row_major: bool,
    /// What the caller gave for each field, until it is taken.
    given: Vec<Option<AnyViewMut<'a>>>,
    allocated: Vec<Option<AnyArray>>,
}

impl<'a> Destinations<'a> {
    pub fn new(
        method: &'static Method,
        device: &'a Device,
        location: Location,
        given: Vec<Option<AnyViewMut<'a>>>,
    ) -> Self {
        let allocated = method.fields.iter().map(|_| None).collect();
        Self { method, device, location, is_row_major: false, given, allocated }
    }

    /// The caller's array for a field, or else a new one of shape `batch` followed by `dims`.
    ///
    /// # Safety
    ///
    /// The view must not be used once this has been dropped or finished.
    pub unsafe fn take(&mut self, name: &str, batch: &[usize], dims: &[usize]) -> Result<ViewMut<'a>, Error> {
        let fields = self.method.fields;
        let is_free = |&position: &usize| fields[position].name == name && self.allocated[position].is_none();
        let position = (0..fields.len()).find(is_free).ok_or_else(|| self.method.kernel().mismatch())?;
        if let Some(given) = self.given[position].take() {
            return Ok(given.0);
        }
        let zeros = |batch: &[usize], dims: &[usize]| {
            AnyArray::zeros(self.device, self.location, fields[position].element, batch, dims)
        };
        let zeros = if self.is_row_major { zeros(&[batch, dims].concat(), &[]) } else { zeros(batch, dims) }?;
        let view = self.allocated[position].insert(zeros).view_mut().0.0;
        // SAFETY: the array is boxed, so it stays where it is, and it is lent only once. The caller bounds the borrow.
        Ok(unsafe { std::mem::transmute::<View<'_>, View<'a>>(view).assume_exclusive() })
    }

    pub fn finish(self, records: Option<usize>) -> Results {
        Results { fields: self.method.fields, arrays: self.allocated, records }
    }

    /// The results of a method that makes an array for each of its fields itself.
    pub fn finish_with(self, arrays: impl IntoIterator<Item = AnyArray>) -> Results {
        Results { fields: self.method.fields, arrays: arrays.into_iter().map(Some).collect(), records: None }
    }
}
