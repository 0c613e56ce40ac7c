//! Rust's errors as Python exceptions, with their fields.

use std::fmt::Display;

use pyo3::prelude::*;
use serde::Serialize;

use crate::python_module;

/// The exception for an error enum. Each field of its variant becomes an attribute.
pub fn raise(error: impl Serialize + Display) -> PyErr {
    exception(&error, error.to_string(), None)
}

/// The same, for an error that does not itself say which operand it is about.
pub(crate) fn raise_for(kernel: &str, argument: &str, error: impl Serialize + Display) -> PyErr {
    exception(&error, format!("{kernel}: `{argument}`: {error}"), Some(argument))
}

fn exception(error: &impl Serialize, message: String, argument: Option<&str>) -> PyErr {
    let made = Python::attach(|py| {
        let variant = pythonize::pythonize(py, error)?;
        python_module(py, "errors")?.call_method1("from_rust", (variant, message, argument)).map(PyErr::from_value)
    });
    made.unwrap_or_else(|failure| failure)
}
