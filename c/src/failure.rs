//! Errors and panics, as a status and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rowjet_runtime::Error;

use crate::outgoing::{c_string, store};

/// `rowjet_status`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(i32)]
pub enum Status {
    Ok,
    InvalidArgument,
    UnknownName,
    Refused,
    NotFinite,
    Cancelled,
    OutOfMemory,
    NoGpu,
    GpuFailed,
    InternalError,
}

pub(crate) struct Failure {
    status: Status,
    message: CString,
    row: Option<u64>,
}

thread_local! {
    static LAST: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

impl Failure {
    pub fn new(status: Status, message: impl ToString) -> Self {
        Self { status, message: c_string(&message.to_string()), row: None }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(Status::InvalidArgument, message)
    }

    /// The same failure, said to be about one of the arrays.
    pub fn about(self, array: &str) -> Self {
        Self::new(self.status, format!("`{array}`: {}", self.message.to_string_lossy()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Refused { row, .. } => return Self { row: Some(row), ..Self::new(Status::Refused, error) },
            Error::UnknownName { .. } => Status::UnknownName,
            Error::Cancelled => Status::Cancelled,
            Error::HostOutOfMemory { .. } | Error::GpuOutOfMemory { .. } | Error::ScratchLimit { .. } => {
                Status::OutOfMemory
            }
            Error::NoGpu { .. } | Error::NoNvrtc { .. } | Error::NoPtx { .. } => Status::NoGpu,
            Error::GpuFault { .. } | Error::Driver { .. } | Error::Compile { .. } => Status::GpuFailed,
            Error::KernelMismatch { .. } => Status::InternalError,
            _ => Status::InvalidArgument,
        };
        Self::new(status, error)
    }
}

impl From<rowjet_fit::Error> for Failure {
    fn from(error: rowjet_fit::Error) -> Self {
        match error {
            rowjet_fit::Error::Runtime(error) => error.into(),
            rowjet_fit::Error::NotFinite => Self::new(Status::NotFinite, error),
            rowjet_fit::Error::NotFiniteRow(ref at) => {
                Self { row: Some(at.row), ..Self::new(Status::NotFinite, &error) }
            }
            _ => Self::invalid(error),
        }
    }
}

/// Stores a handle to what `make` gives. If that fails or panics, this stores null, and notes why.
///
/// If `to` is null the result is dropped.
pub(crate) unsafe fn give<T>(to: *mut *mut T, make: impl FnOnce() -> Result<T, Failure>) -> Status {
    let handle = |made: T| if to.is_null() { std::ptr::null_mut() } else { Box::into_raw(Box::new(made)) };
    let outcome = catch_unwind(AssertUnwindSafe(|| make().map(handle))).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Failure::new(Status::InternalError, format!("the library panicked: {}", message.unwrap_or("?"))))
    });
    // SAFETY: as the caller promises.
    unsafe { store(to, outcome.as_ref().copied().unwrap_or_default()) };
    let Err(failure) = outcome else { return Status::Ok };
    let status = failure.status;
    // A thread that is ending has nowhere to keep it.
    let _ = LAST.try_with(|last| last.replace(Some(failure)));
    status
}

fn of_last_failure<R>(read: impl FnOnce(&Failure) -> R) -> Option<R> {
    LAST.try_with(|last| last.borrow().as_ref().map(read)).ok().flatten()
}

pub fn error_message() -> *const c_char {
    of_last_failure(|failure| failure.message.as_ptr()).unwrap_or(c"".as_ptr())
}

pub fn error_row() -> i64 {
    of_last_failure(|failure| failure.row).flatten().map_or(-1, |row| row as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        let mut handle = std::ptr::dangling_mut::<u8>();
        // SAFETY: the handle is there to be written, and the message is a C string.
        let (status, message) =
            unsafe { (give(&mut handle, || panic!("row {}", 3)), std::ffi::CStr::from_ptr(error_message())) };
        assert_eq!((status, message), (Status::InternalError, c"the library panicked: row 3"));
        assert!(handle.is_null());
    }
}
