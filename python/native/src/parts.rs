//! Joining serialised partial results, and finishing them.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use rowjet_runtime::Part;
use rowjet_runtime::by_name::AnyArray;
use rowjet_runtime::model::{HessianVector, Order0, Order1, Order2};

use crate::export::numpy_array;
use crate::model::Fields;
use crate::raise;

/// The partial result of the rows of them all.
#[pyfunction]
pub(crate) fn join<'py>(
    first: &Bound<'py, PyBytes>,
    others: Vec<Bound<'py, PyBytes>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let mut joined = Part::from_bytes(first.as_bytes()).map_err(raise)?;
    for other in others {
        Part::from_bytes(other.as_bytes()).and_then(|other| joined.join(other)).map_err(raise)?;
    }
    Ok(PyBytes::new(first.py(), &joined.to_bytes()))
}

/// The array of each output of a reduction over so many rows, by name.
#[pyfunction]
pub(crate) fn finish_reduction<'py>(py: Python<'py>, part: &[u8], rows: u64) -> PyResult<Bound<'py, PyDict>> {
    let whole = Part::from_bytes(part).and_then(|part| part.finish(rows)).map_err(raise)?;
    let arrays = PyDict::new(py);
    for name in whole.names() {
        arrays.set_item(name, numpy_array(py, AnyArray::of_whole(&whole, name).map_err(raise)?)?)?;
    }
    Ok(arrays)
}

/// The fields of a model's pass over so many rows.
#[pyfunction]
pub(crate) fn finish_pass<'py>(py: Python<'py>, pass: &str, part: &[u8], rows: u64) -> PyResult<Bound<'py, PyDict>> {
    let whole = Part::from_bytes(part).and_then(|part| part.finish(rows)).map_err(raise)?;
    match pass {
        "order0" => whole.sums::<Order0>().map_err(raise)?.fields(py),
        "order1" => whole.sums::<Order1>().map_err(raise)?.fields(py),
        "order2" => whole.sums::<Order2>().map_err(raise)?.fields(py),
        _ => whole.sums::<HessianVector>().map_err(raise)?.fields(py),
    }
}
