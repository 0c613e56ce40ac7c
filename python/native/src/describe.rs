//! A program's description as dictionaries, which `description.py` makes into its classes.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use rowjet_runtime::by_name::{ElementType, Field, Method, Parameter, Program};

use crate::call;

/// A dictionary whose keys are the names that are written.
macro_rules! dict {
    ($py:expr, $($key:ident: $value:expr),* $(,)?) => {{
        let dict = pyo3::types::PyDict::new($py);
        $(dict.set_item(stringify!($key), $value)?;)*
        dict
    }};
}

pub(crate) use dict;

pub(crate) fn program<'py>(py: Python<'py>, program: &'static Program) -> PyResult<Bound<'py, PyDict>> {
    let methods = program.methods.iter().map(|described| method(py, program, described));
    Ok(dict!(py,
        name: program.name,
        docs: program.docs,
        variables: program.variables,
        outputs: program.outputs,
        why_not_a_model: program.why_not_a_model,
        methods: methods.collect::<PyResult<Vec<_>>>()?,
    ))
}

fn method<'py>(py: Python<'py>, program: &'static Program, method: &'static Method) -> PyResult<Bound<'py, PyDict>> {
    Ok(dict!(py,
        name: method.name,
        path: method.path(),
        summary: method.summary,
        element: method.element.map(ElementType::name),
        parameters: method.parameters.iter().map(|it| parameter(py, it)).collect::<PyResult<Vec<_>>>()?,
        fields: method.fields.iter().map(|it| field(py, it)).collect::<PyResult<Vec<_>>>()?,
        can_reduce: method.can_reduce(),
        can_count: method.can_count(),
        takes_directions: method.takes_directions(),
        takes_control: method.takes_control(),
        vector_element: method.vector().map(|vector| vector.element.name()),
        native: call::Method { program, method },
    ))
}

fn parameter<'py>(py: Python<'py>, parameter: &Parameter) -> PyResult<Bound<'py, PyDict>> {
    Ok(dict!(py,
        name: parameter.name,
        element: parameter.element.name(),
        dims: parameter.dims,
        kind: lower_case(parameter.kind),
        axes: lower_case(parameter.axes),
        variants: parameter.variants,
        variables: parameter.variables,
    ))
}

fn field<'py>(py: Python<'py>, field: &Field) -> PyResult<Bound<'py, PyDict>> {
    Ok(dict!(py,
        name: field.name,
        element: field.element.name(),
        dims: field.dims,
        kind: lower_case(field.kind),
        entries: field.sparsity.map(|sparsity| sparsity.entries().to_vec()),
        has_outputs: field.sparsity.is_some_and(|sparsity| sparsity.outputs().is_some()),
        rank: field.rank,
        tensor_shape: field.tensor_shape(),
        by: field.by,
    ))
}

fn lower_case(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
