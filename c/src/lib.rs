//! Exports a crate's programs as a C library. It is a thin layer on [`rowjet_runtime::by_name`].
//!
//! A crate of type `cdylib` or `staticlib` includes its programs, and then calls [`export!`]. `examples/c` in the repository
//! is a whole one. The generated header documents each function, and each `#[repr(C)]` struct here mirrors one of its own.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "the header documents each function, and its conditions")]

mod array;
mod call;
mod device;
mod failure;
mod header;
mod listing;
mod model;
mod outgoing;
mod pointers;
mod results;

/// What [`export!`] refers to. It is not part of the stable interface.
#[doc(hidden)]
pub mod __private {
    pub use std::ffi::c_char;

    pub use crate::array::Array;
    pub use crate::call::{Request, call};
    pub use crate::device::{Device, DeviceOptions, device_new};
    pub use crate::failure::{Status, error_message, error_row};
    pub use crate::header::header;
    pub use crate::listing::{Library, Program, programs};
    pub use crate::model::{FitOptions, Model, Term, model_coefficients, model_fit, model_new, model_pass};
    pub use crate::outgoing::free;
    pub use crate::results::{Results, results_find, results_list, results_note};
}

/// Exports the C interface for some programs, and defines `pub fn c_header() -> String`, which gives its header.
///
/// Every name in the header starts with the prefix, so several such libraries can be linked into one program.
///
/// ```
/// // After `include_programs!()`, the list is `rowjet_runtime::list_programs!()`.
/// rowjet_c::export!(lifetimes, &[]);
///
/// assert!(c_header().contains("lifetimes_status lifetimes_call("));
/// ```
#[macro_export]
macro_rules! export {
    ($prefix:ident, $programs:expr) => {
        /// The header of this library's C interface.
        pub fn c_header() -> ::std::string::String {
            $crate::__private::header(::core::stringify!($prefix), $programs)
        }

        const _: () = {
            static LIBRARY: $crate::__private::Library = $crate::__private::Library::new($programs);
            $crate::__export_functions!($prefix, LIBRARY);
        };
    };
}

/// The functions of the header, each with the Rust function that it calls.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_functions {
    ($prefix:ident, $library:ident) => {
        const _: () = {
            use $crate::__private::*;
            $crate::__export_functions! {
                $prefix:
                error_message() -> *const c_char = error_message();
                error_row() -> i64 = error_row();
                results_list(results: *const Results, count: *mut usize) -> *const Array = results_list(results, count);
                results_find(results: *const Results, name: *const c_char) -> *const Array = results_find(results, name);
                results_note(results: *const Results) -> *const c_char = results_note(results);
                results_free(results: *mut Results) -> () = free(results);
                programs(count: *mut usize) -> *const Program = programs(&$library, count);
                device_new(options: *const DeviceOptions, to: *mut *mut Device) -> Status = device_new(options, to);
                device_free(device: *mut Device) -> () = free(device);
                call(device: *const Device, request: *const Request, to: *mut *mut Results) -> Status
                    = call(&$library, device, request, to);
                model_new(
                    device: *const Device, program: *const c_char, terms: *const Term, term_count: usize,
                    data: *const Array, data_count: usize, to: *mut *mut Model
                ) -> Status = model_new(&$library, device, program, (terms, term_count), (data, data_count), to);
                model_free(model: *mut Model) -> () = free(model);
                model_coefficients(model: *const Model) -> usize = model_coefficients(model);
                model_pass(
                    model: *const Model, pass: *const c_char, at: *const Array, u: *const Array, to: *mut *mut Results
                ) -> Status = model_pass(model, pass, at, u, to);
                model_fit(model: *const Model, options: *const FitOptions, to: *mut *mut Results) -> Status
                    = model_fit(model, options, to);
            }
        };
    };
    ($prefix:ident: $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {$(
        const _: () = {
            #[unsafe(export_name = ::core::concat!(::core::stringify!($prefix), "_", ::core::stringify!($name)))]
            #[allow(unused_unsafe)]
            unsafe extern "C" fn exported($($argument: $ty),*) -> $result {
                // SAFETY: the caller keeps to the header.
                unsafe { $body }
            }
        };
    )*};
}
