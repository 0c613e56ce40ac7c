//! A model's arguments, as `bindings.py` passes them.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rowjet_runtime::{ArrayView, Binding, Element};

use crate::Device;
use crate::operand::{Name, Operand};

/// One of the terms whose sum a variable is bound to.
pub(crate) enum Term {
    Linear { x: Operand, first: usize },
    Free(usize),
    Fixed(Operand),
    Indexed { levels: Operand, count: usize, first: usize },
    Sparse { offsets: Operand, columns: Operand, values: Operand, width: usize, first: usize },
}

impl Term {
    /// From a tuple of the variant's name and then its fields.
    pub fn new(term: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let array = |position| Operand::new(&term.get_item(position)?);
        let number = |position| term.get_item(position)?.extract::<usize>();
        Ok(match &*term.get_item(0)?.extract::<String>()? {
            "linear" => Self::Linear { x: array(1)?, first: number(2)? },
            "free" => Self::Free(number(1)?),
            "fixed" => Self::Fixed(array(1)?),
            "indexed" => Self::Indexed { levels: array(1)?, count: number(2)?, first: number(3)? },
            _ => Self::Sparse {
                offsets: array(1)?,
                columns: array(2)?,
                values: array(3)?,
                width: number(4)?,
                first: number(5)?,
            },
        })
    }

    fn binding<'a>(&'a self, device: &'a Device, name: Name<'_>) -> PyResult<Binding<'a>> {
        Ok(match self {
            Self::Linear { x, first } => Binding::linear(typed::<f64>(x, device, name)?, *first),
            Self::Free(index) => Binding::free(*index),
            Self::Fixed(data) => Binding::fixed(typed::<f64>(data, device, name)?),
            Self::Indexed { levels, count, first } => {
                Binding::indexed(typed::<u32>(levels, device, name)?, *count, *first)
            }
            Self::Sparse { offsets, columns, values, width, first } => Binding::sparse(
                typed::<usize>(offsets, device, name)?,
                typed::<u32>(columns, device, name)?,
                typed::<f64>(values, device, name)?,
                *width,
                *first,
            ),
        })
    }
}

/// The binding to the sum of some terms.
pub(crate) fn sum<'a>(terms: &'a [Term], device: &'a Device, name: Name<'_>) -> PyResult<Binding<'a>> {
    let bindings = terms.iter().map(|term| term.binding(device, name)).collect::<PyResult<Vec<_>>>()?;
    bindings.into_iter().reduce(std::ops::Add::add).ok_or_else(|| name.fault("its binding has no term".into()))
}

fn typed<'a, T: Element>(operand: &'a Operand, device: &'a Device, name: Name<'_>) -> PyResult<ArrayView<'a, T>> {
    let view = operand.view(device, name)?;
    let found = view.element().name();
    view.typed().ok_or_else(|| name.fault(format!("it holds {found}, but must hold {}", std::any::type_name::<T>())))
}
