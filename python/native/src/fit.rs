//! Fitting a model, or an objective whose passes Python makes.

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use rowjet_fit::{Error, Method, Objective, ObjectiveError, Penalty, Progress, Solver};
use rowjet_runtime::model::Scores;
use rowjet_runtime::ndarray::{Array1, Array2, ArrayView1};

use crate::describe::dict;
use crate::model::Model;
use crate::operand::Name;
use crate::{Device, python_module, raise};

/// What `fitting.py` asks for.
#[derive(FromPyObject)]
pub(crate) struct Options<'py> {
    guess: Option<PyReadonlyArray1<'py, f64>>,
    tolerance: Option<f64>,
    max_iterations: Option<usize>,
    method: String,
    penalties: Vec<Bound<'py, PyTuple>>,
    names: Option<Vec<String>>,
    progress: Option<Py<PyAny>>,
}

/// A model, or functions that each make a pass.
#[derive(FromPyObject)]
pub(crate) enum Source {
    Model(Py<Model>),
    /// The coefficients, and a function for the loss, its gradient and its Hessian.
    Hessians(usize, Py<PyAny>),
    /// The coefficients, a function for the loss and its gradient, and perhaps one for the Hessian times a vector.
    Gradients(usize, Py<PyAny>, Option<Py<PyAny>>),
}

/// The latest exception of a Python function that the fit called.
#[derive(Default)]
struct Raised(Mutex<Option<PyErr>>);

#[pyfunction]
pub(crate) fn fit(py: Python<'_>, source: Source, device: &Device, options: Options<'_>) -> PyResult<Solution> {
    let guess = options.guess.as_ref().map(|guess| guess.as_array().to_owned());
    let solver = solver(&options)?;
    let solver = match &guess {
        Some(guess) => solver.guess(guess),
        None => solver,
    };
    let progress = options.progress;
    let in_pass = Raised::default();
    let in_progress = Raised::default();
    let outcome = device.run(py, |device| {
        let report = |point: &Progress<'_>| match progress.as_ref().map(|progress| report(progress, point)) {
            None | Some(Ok(false)) => ControlFlow::Continue(()),
            Some(Ok(true)) => ControlFlow::Break(()),
            Some(Err(exception)) => {
                in_progress.keep(exception);
                ControlFlow::Break(())
            }
        };
        solver.solve_with_progress(device, source.objective(&in_pass), report)
    })?;
    if let Some(exception) = in_progress.take() {
        return Err(exception);
    }
    outcome.map(Solution).map_err(|error| match (&error, in_pass.take()) {
        (Error::Runtime(_) | Error::Objective(_), Some(exception)) => exception,
        _ => raise(error),
    })
}

fn solver<'g>(options: &Options<'_>) -> PyResult<Solver<'g>> {
    let methods = [Method::Auto, Method::Dense, Method::Sparse, Method::Products, Method::Gradients];
    let method = methods.into_iter().find(|method| method.to_string() == options.method).ok_or_else(|| {
        let cause = format!("it is {:?}, but must be auto, dense, sparse, products or gradients", options.method);
        Name { kernel: "fit", argument: "method" }.fault(cause)
    })?;
    let mut solver = Solver::new().name_rows().method(method);
    if let Some(tolerance) = options.tolerance {
        solver = solver.tolerance(tolerance);
    }
    if let Some(iterations) = options.max_iterations {
        solver = solver.max_iterations(iterations);
    }
    if let Some(names) = &options.names {
        solver = solver.names(names);
    }
    options.penalties.iter().try_fold(solver, |solver, described| Ok(solver.penalty(penalty(described)?)))
}

/// From a tuple of its kind, its first coefficient, its weight, and then what that kind has.
fn penalty(described: &Bound<'_, PyTuple>) -> PyResult<Penalty> {
    let item = |position| described.get_item(position);
    let first: usize = item(1)?.extract()?;
    let penalty = match &*item(0)?.extract::<String>()? {
        "ridge" => Ok(Penalty::ridge(first..item(3)?.extract()?)),
        "diagonal" => Penalty::diagonal(&item(3)?.extract::<PyReadonlyArray1<'_, f64>>()?.as_array(), first),
        "dense" => Penalty::dense(&item(3)?.extract::<PyReadonlyArray2<'_, f64>>()?.as_array(), first),
        _ => Penalty::sparse(&elements(&item(3)?)?, &elements(&item(4)?)?, &elements(&item(5)?)?, first),
    };
    Ok(penalty.map_err(raise)?.weight(item(2)?.extract()?))
}

fn elements<T: numpy::Element + Clone>(array: &Bound<'_, PyAny>) -> PyResult<Vec<T>> {
    Ok(array.extract::<PyReadonlyArray1<'_, T>>()?.as_array().to_vec())
}

/// Calls the caller's function, and gives whether it asks to stop.
fn report(progress: &Py<PyAny>, point: &Progress<'_>) -> PyResult<bool> {
    Python::attach(|py| {
        let fields = dict!(py,
            iterations: point.iterations,
            passes: point.passes,
            coefficients: point.coefficients.to_pyarray(py),
            log_likelihood: point.log_likelihood,
            distance: point.distance,
        );
        progress.bind(py).call((), Some(&fields))?.is_truthy()
    })
}

impl Source {
    fn objective<'a>(&'a self, raised: &'a Raised) -> Objective<'a> {
        match self {
            Self::Model(model) => model.get().get().into(),
            Self::Hessians(coefficients, order2) => Objective::function(*coefficients, move |_, at| {
                raised.call(order2, &[at], |sums| Ok((value(sums)?, vector(sums, "gradient")?, hessian(sums)?)))
            }),
            Self::Gradients(coefficients, order1, hessian_vector) => {
                let order1 = move |_: &_, at: ArrayView1<'_, f64>| {
                    raised.call(order1, &[at], |sums| Ok((value(sums)?, vector(sums, "gradient")?)))
                };
                match hessian_vector {
                    None => Objective::gradients(*coefficients, order1),
                    Some(product) => Objective::products(*coefficients, order1, move |_, at, u| {
                        raised.call(product, &[at.view(), u.view()], |sums| vector(sums, "product"))
                    }),
                }
            }
        }
    }
}

fn value(sums: &Bound<'_, PyAny>) -> PyResult<f64> {
    sums.getattr("value")?.extract()
}

fn vector(sums: &Bound<'_, PyAny>, name: &str) -> PyResult<Array1<f64>> {
    elements(&sums.getattr(name)?).map(Array1::from)
}

fn hessian(sums: &Bound<'_, PyAny>) -> PyResult<Array2<f64>> {
    Ok(sums.getattr("hessian")?.extract::<PyReadonlyArray2<'_, f64>>()?.as_array().to_owned())
}

impl Raised {
    /// Calls a function of some vectors. A refused row stays one, so that the solver can shorten its step.
    fn call<T>(
        &self,
        function: &Py<PyAny>,
        vectors: &[ArrayView1<'_, f64>],
        read: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>,
    ) -> Result<T, ObjectiveError> {
        Python::attach(|py| {
            let arguments = PyTuple::new(py, vectors.iter().map(|vector| vector.to_pyarray(py)));
            let sums = arguments.and_then(|arguments| function.bind(py).call1(arguments));
            sums.and_then(|sums| read(&sums)).map_err(|exception| {
                let refused = python_module(py, "errors").and_then(|errors| errors.getattr("RefusedError"));
                let stand_in: ObjectiveError = match refused.is_ok_and(|class| exception.is_instance(py, &class)) {
                    true => Box::new(rowjet_runtime::Error::Refused { kernel: "", row: 0, message: "" }),
                    false => exception.to_string().into(),
                };
                self.keep(exception);
                stand_in
            })
        })
    }

    fn keep(&self, exception: PyErr) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(exception);
    }

    fn take(&self) -> Option<PyErr> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// The native part of the Python class `Solution`.
#[pyclass(frozen)]
pub(crate) struct Solution(rowjet_fit::Solution);

#[pymethods]
impl Solution {
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let solution = &self.0;
        Ok(dict!(py,
            stop: solution.stop.to_string(),
            stop_fields: pythonize::pythonize(py, &solution.stop)?,
            explanation: solution.explanation(),
            coefficients: solution.coefficients.to_pyarray(py),
            covariance: solution.covariance.as_ref().map(|covariance| covariance.to_pyarray(py)),
            log_likelihood: solution.log_likelihood,
            penalty: solution.penalty,
            log_determinant: solution.log_determinant,
            names: &solution.names,
            method: solution.method.to_string(),
            iterations: solution.iterations,
            passes: solution.passes,
            placement: solution.placement.map(|placement| placement.to_string()),
        ))
    }

    fn standard_errors<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<f64>>> {
        py.detach(|| self.0.standard_errors()).map(|errors| errors.into_pyarray(py))
    }

    fn degrees_of_freedom(&self, py: Python<'_>) -> Option<f64> {
        py.detach(|| self.0.degrees_of_freedom())
    }

    /// A matrix, or the upper triangle of a sparse one.
    fn hessian<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(hessian) = &self.0.hessian else { return Ok(None) };
        Ok(Some(match hessian.upper_triangle() {
            None => hessian.to_dense().into_pyarray(py).into_any(),
            Some((offsets, rows, values)) => {
                dict!(py, offsets: offsets.to_pyarray(py), rows: rows.to_pyarray(py), values: values.to_pyarray(py))
                    .into_any()
            }
        }))
    }

    fn covariance_times<'py>(&self, vector: PyReadonlyArray1<'py, f64>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(self.0.covariance_times(&vector.as_array()).map_err(raise)?.into_pyarray(vector.py()))
    }

    fn robust_covariance<'py>(
        &self,
        py: Python<'py>,
        model: &Model,
        device: &Device,
        clusters: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let covariance = self.with_scores(py, model, device, clusters, |scores| self.0.robust_covariance(scores))?;
        Ok(covariance.into_pyarray(py))
    }

    fn robust_standard_errors<'py>(
        &self,
        py: Python<'py>,
        model: &Model,
        device: &Device,
        clusters: Option<Bound<'py, PyAny>>,
        chosen: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let errors = |scores: &Scores| self.0.robust_standard_errors(scores, chosen);
        Ok(self.with_scores(py, model, device, clusters, errors)?.into_pyarray(py))
    }
}

impl Solution {
    /// Works on a model's scores at the solution, summed within any clusters.
    fn with_scores<T: Send>(
        &self,
        py: Python<'_>,
        model: &Model,
        device: &Device,
        clusters: Option<Bound<'_, PyAny>>,
        work: impl FnOnce(&Scores) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let clusters: Option<Vec<u32>> = clusters.as_ref().map(elements).transpose()?;
        let outcome = device.run(py, |device| {
            let scores = model.get().scores(device, &self.0.coefficients)?.into_inner();
            match &clusters {
                Some(clusters) => work(&scores.clustered(clusters)?),
                None => work(&scores),
            }
        });
        outcome?.map_err(raise)
    }
}
