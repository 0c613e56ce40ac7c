//! A model over arrays that Python owns, and its passes.

use numpy::{IntoPyArray, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyTuple};
use rowjet_runtime::by_name::Program;
use rowjet_runtime::model::{Edge, HessianVector, Order0, Order1, Order2, SparseHessian};
use rowjet_runtime::ndarray::ArrayD;
use rowjet_runtime::{Error, Evaluated};

use crate::binding::{self, Term};
use crate::call::{Argument, Method};
use crate::describe::dict;
use crate::operand::Name;
use crate::{Device, raise};

/// The native part of the Python class `Model`.
#[pyclass(frozen)]
pub(crate) struct Model {
    /// It borrows from `_lent`, so it is declared first and dropped first.
    model: rowjet_runtime::Model<'static>,
    _lent: Box<Lent>,
}

/// All that a model borrows.
struct Lent {
    /// The device that any arrays on a GPU were taken for.
    device: Py<Device>,
    /// Each argument that is not differentiated by, with its name.
    data: Vec<(&'static str, Argument)>,
    /// The terms of each variable, with its name.
    terms: Vec<(String, Vec<Term>)>,
}

type Vector<'py> = PyReadonlyArrayDyn<'py, f64>;

#[pymethods]
impl Model {
    /// `order0` is the program's method in `f64`.
    #[new]
    fn new(
        py: Python<'_>,
        order0: &Method,
        device: Py<Device>,
        data: Vec<Bound<'_, PyAny>>,
        terms: Vec<(String, Vec<Bound<'_, PyTuple>>)>,
    ) -> PyResult<Self> {
        let program = order0.program;
        let unbound = order0.method.parameters.iter().filter(|parameter| parameter.variables.is_empty());
        let data = unbound.zip(&data).map(|(parameter, object)| {
            Ok((parameter.name, Argument::new(device.get(), program.name, parameter, object)?))
        });
        let data = data.collect::<PyResult<_>>()?;
        let terms =
            terms.into_iter().map(|(name, terms)| Ok((name, terms.iter().map(Term::new).collect::<PyResult<_>>()?)));
        let terms = terms.collect::<PyResult<_>>()?;
        let lent = Box::new(Lent { device, data, terms });
        // SAFETY: views borrow the arrays' elements and the device, not the box. All outlive the model and never move.
        let lasting: &'static Lent = unsafe { &*std::ptr::from_ref(&*lent) };
        Ok(Self { model: lasting.model(py, program)?, _lent: lent })
    }

    #[getter]
    fn rows(&self) -> usize {
        self.model.rows()
    }

    #[getter]
    fn coefficients(&self) -> usize {
        self.model.coefficients()
    }

    #[getter]
    fn order(&self) -> usize {
        self.model.order()
    }

    /// Makes the pass of this name, and gives the fields of its result and the placement.
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        device: &Device,
        pass: &str,
        coefficients: Vector<'py>,
        u: Vector<'py>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let model = &self.model;
        let at = &owned(&coefficients);
        let u = &owned(&u);
        match pass {
            "order0" => evaluate(py, device, |device| model.order0(device, at)),
            "order1" => evaluate(py, device, |device| model.order1(device, at)),
            "order2" => evaluate(py, device, |device| model.order2(device, at)),
            "hessian_vector" => evaluate(py, device, |device| model.hessian_vector(device, at, u)),
            "order2_sparse" => evaluate(py, device, |device| model.order2_sparse(device, at)),
            "scores" => evaluate(py, device, |device| model.scores(device, at)),
            "hessian_derivative" => evaluate(py, device, |device| model.hessian_derivative(device, at, u)),
            _ => evaluate(py, device, |device| model.hessian_derivative_sparse(device, at, u)),
        }
    }

    /// The serialised rows that it hands on, as the part of a whole that starts at `first_row`.
    fn edge<'py>(&self, py: Python<'py>, first_row: u64) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.model.edge(first_row)).map_err(raise)?.to_bytes()))
    }

    /// Makes its part of a pass. `position` is its first row, the rows of the whole, and the edges that follow it.
    fn part<'py>(
        &self,
        device: &Device,
        pass: &str,
        position: (u64, u64, Vec<Bound<'py, PyBytes>>),
        coefficients: Vector<'py>,
        u: Vector<'py>,
    ) -> PyResult<(Bound<'py, PyBytes>, String)> {
        let py = coefficients.py();
        let (first_row, total_rows, edges) = position;
        let edges = edges.iter().map(|edge| Edge::from_bytes(edge.as_bytes())).collect::<Result<Vec<_>, _>>();
        let at = &owned(&coefficients);
        let u = &owned(&u);
        let part = device.run(py, |device| {
            let share = self.model.share(first_row, total_rows, &edges?)?;
            match pass {
                "order0" => share.order0(device, at),
                "order1" => share.order1(device, at),
                "order2" => share.order2(device, at),
                _ => share.hessian_vector(device, at, u),
            }
        });
        let part = part?.map_err(raise)?;
        Ok((PyBytes::new(py, &part.to_bytes()), part.placement().to_string()))
    }

    /// The fields of the first row that is not finite at some coefficients.
    fn first_not_finite<'py>(&self, device: &Device, coefficients: Vector<'py>) -> PyResult<Bound<'py, PyAny>> {
        let py = coefficients.py();
        let at = &owned(&coefficients);
        let row = device.run(py, |device| self.model.first_not_finite(device, at))?.map_err(raise)?;
        Ok(pythonize::pythonize(py, &row)?)
    }
}

impl Model {
    pub fn get(&self) -> &rowjet_runtime::Model<'_> {
        &self.model
    }
}

impl Lent {
    fn model(&self, py: Python<'_>, program: &'static Program) -> PyResult<rowjet_runtime::Model<'_>> {
        let device = self.device.get();
        let name = |argument| Name { kernel: program.name, argument };
        let mut bindings = program.bindings().map_err(raise)?;
        for (argument, data) in &self.data {
            bindings.data(argument, data.view(device, name(argument))?).map_err(raise)?;
        }
        for (variable, terms) in &self.terms {
            bindings.bind(variable, binding::sum(terms, device, name(variable))?).map_err(raise)?;
        }
        py.detach(|| bindings.model()).map_err(raise)
    }
}

fn owned(vector: &Vector<'_>) -> ArrayD<f64> {
    vector.as_array().to_owned()
}

fn evaluate<'py, S: Fields + Send>(
    py: Python<'py>,
    device: &Device,
    pass: impl FnOnce(&rowjet_runtime::Device) -> Result<Evaluated<S>, Error> + Send,
) -> PyResult<Bound<'py, PyDict>> {
    let sums = device.run(py, pass)?.map_err(raise)?;
    let placement = sums.placement().to_string();
    let fields = sums.into_inner().fields(py)?;
    fields.set_item("placement", placement)?;
    Ok(fields)
}

/// The result of a pass, which Python takes as a dictionary.
pub(crate) trait Fields {
    fn fields(self, py: Python<'_>) -> PyResult<Bound<'_, PyDict>>;
}

macro_rules! fields {
    ($($result:ty: |$sums:ident, $py:ident| { $($fields:tt)* })*) => {$(
        impl Fields for $result {
            fn fields(self, $py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
                let $sums = self;
                Ok(dict!($py, $($fields)*))
            }
        }
    )*};
}

fields! {
    Order0: |sums, py| { value: sums.value }
    Order1: |sums, py| { value: sums.value, gradient: sums.gradient.into_pyarray(py) }
    Order2: |sums, py| {
        value: sums.value,
        gradient: sums.gradient.into_pyarray(py),
        hessian: sums.hessian.into_pyarray(py),
    }
    HessianVector: |sums, py| { product: sums.product.into_pyarray(py) }
    rowjet_runtime::model::HessianDerivative: |sums, py| { derivative: sums.derivative.into_pyarray(py) }
    rowjet_runtime::model::SparseOrder2: |sums, py| {
        value: sums.value,
        gradient: sums.gradient.into_pyarray(py),
        hessian: sums.hessian.fields(py)?,
    }
    SparseHessian: |hessian, py| {
        offsets: hessian.pattern.offsets.clone().into_pyarray(py),
        rows: hessian.pattern.rows.clone().into_pyarray(py),
        values: hessian.values.into_pyarray(py),
    }
    rowjet_runtime::model::Scores: |scores, py| {
        offsets: scores.offsets.into_pyarray(py),
        columns: scores.columns.into_pyarray(py),
        values: scores.values.into_pyarray(py),
    }
}
