//! Conjugate gradients, as `cg.py` calls them.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rowjet::cg::{self, Column, Operator, Solver};
use rowjet::ndarray::{ArrayView2, ArrayViewMut2};
use rowjet_python::{Device, raise};

#[pyclass(frozen)]
pub struct Matrix(cg::Matrix);

#[pymethods]
impl Matrix {
    /// From the contiguous parts of a square CSR matrix.
    #[new]
    fn new(
        py: Python<'_>,
        offsets: PyReadonlyArray1<'_, usize>,
        columns: PyReadonlyArray1<'_, u32>,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Self> {
        let offsets = offsets.as_slice()?;
        let columns = columns.as_slice()?;
        let values = values.as_slice()?;
        let no_diagonal = vec![0.0; offsets.len().saturating_sub(1)];
        py.detach(|| cg::Matrix::from_parts(&no_diagonal, offsets, columns, values)).map(Self).map_err(raise)
    }
}

/// A matrix, or a function of a block.
#[derive(FromPyObject)]
pub enum Source {
    Matrix(Py<Matrix>),
    Function(Py<PyAny>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options<'py> {
    tolerance: f64,
    max_iterations: Option<usize>,
    guess: Option<PyReadonlyArrayDyn<'py, f64>>,
    jacobi: bool,
    diagonal: Option<PyReadonlyArray1<'py, f64>>,
    traces: bool,
}

/// Gives the solution, the fields of each column, and the placement.
#[pyfunction]
pub fn solve<'py>(
    source: Source,
    b: PyReadonlyArrayDyn<'py, f64>,
    device: &Device,
    options: Options<'py>,
) -> PyResult<(Bound<'py, PyAny>, Vec<Bound<'py, PyDict>>, String)> {
    let py = b.py();
    let guess = options.guess.as_ref().map(|guess| guess.as_array());
    let diagonal = options.diagonal.as_ref().map(|diagonal| diagonal.as_array().to_vec());
    let mut solver = Solver::new().tolerance(options.tolerance).jacobi(options.jacobi).traces(options.traces);
    if let Some(iterations) = options.max_iterations {
        solver = solver.max_iterations(iterations);
    }
    if let Some(guess) = &guess {
        solver = solver.guess(guess);
    }
    let b = b.as_array();
    let outcome = device.run(py, |device| match &source {
        Source::Matrix(matrix) => solver.solve(device, &matrix.get().0, &b),
        Source::Function(function) => {
            let operator = Operator::host(|p, ap| Ok(apply(function, p, ap)?));
            match &diagonal {
                Some(diagonal) => solver.solve(device, operator.with_diagonal(diagonal), &b),
                None => solver.solve(device, operator, &b),
            }
        }
    });
    let solution = outcome?.map_err(|error| match error {
        cg::Error::Operator(cause) => {
            cause.downcast().map_or_else(|other| raise(cg::Error::Operator(other)), |own| *own)
        }
        other => raise(other),
    })?;
    let columns = solution.columns.iter().map(|column| fields(py, column)).collect::<PyResult<_>>()?;
    Ok((solution.x.into_pyarray(py).into_any(), columns, solution.placement.to_string()))
}

/// `cg.py` has checked that the function gives a block of the shape that it takes.
fn apply(function: &Py<PyAny>, p: ArrayView2<'_, f64>, mut ap: ArrayViewMut2<'_, f64>) -> PyResult<()> {
    Python::attach(|py| {
        let product = function.bind(py).call1((p.to_pyarray(py),))?;
        ap.assign(&product.extract::<PyReadonlyArray2<'_, f64>>()?.as_array());
        Ok(())
    })
}

fn fields<'py>(py: Python<'py>, column: &Column) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("stop", column.stop.to_string())?;
    fields.set_item("iterations", column.iterations)?;
    fields.set_item("rhs_norm", column.rhs_norm)?;
    fields.set_item("residual_norm", column.residual_norm)?;
    fields.set_item("alpha", column.trace.as_ref().map(|trace| trace.alpha.to_pyarray(py)))?;
    fields.set_item("beta", column.trace.as_ref().map(|trace| trace.beta.to_pyarray(py)))?;
    Ok(fields)
}
