//! Calling one method of a program.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};
use rowjet_runtime::by_name::{self, AnyArray, Call, ParameterKind, Program};
use rowjet_runtime::{Location, Reduce};

use crate::export::export;
use crate::operand::{Name, Operand};
use crate::{Device, raise};

/// One method of a program, for one element type.
#[pyclass(frozen)]
pub(crate) struct Method {
    pub program: &'static Program,
    pub method: &'static by_name::Method,
}

/// What a call has besides its arguments. Most calls have none of it.
#[derive(Default, FromPyObject)]
struct Options<'py> {
    /// The caller's own array for some of the fields.
    outputs: Option<Bound<'py, PyDict>>,
    /// The name of the operation, whether it is per column, and whether it is strict.
    reduce: Option<(String, bool, bool)>,
    directions: Option<Bound<'py, PyAny>>,
    /// A seed and a count.
    rademacher: Option<(u64, usize)>,
    diagonal: Option<Bound<'py, PyAny>>,
    /// Whether new results go to the GPU.
    resident: bool,
    row_major: bool,
}

/// All that a call borrows.
struct Operands {
    arguments: Vec<Argument>,
    outputs: Vec<(String, Operand)>,
    directions: Option<Operand>,
    diagonal: Option<Operand>,
}

/// What is passed for a parameter.
pub(crate) enum Argument {
    Lent(Operand),
    /// A uniform that was on the GPU.
    Downloaded(AnyArray),
}

#[pymethods]
impl Method {
    /// Gives the arrays of the fields that had no output, the number of records if there are any, and the placement.
    fn run<'py>(
        &self,
        device: &Device,
        arguments: &Bound<'py, PyList>,
        options: Option<Options<'py>>,
    ) -> PyResult<(Vec<Bound<'py, PyAny>>, Option<usize>, String)> {
        let py = arguments.py();
        let options = options.unwrap_or_default();
        let operands = self.operands(device, arguments, &options)?;
        let call = self.call(device, &operands, &options)?;
        let location = if options.resident { Location::Device } else { Location::Host };
        let results = device.run(py, |device| call.run(device, location))?.map_err(raise)?;
        let placement = results.placement().to_string();
        let records = results.records();
        let arrays = results.into_inner().into_arrays().map(|(_, array)| export(py, array, device));
        Ok((arrays.collect::<PyResult<_>>()?, records, placement))
    }

    /// Gives the rows that are true, all the rows, and the placement.
    fn count(&self, device: &Device, arguments: &Bound<'_, PyList>) -> PyResult<(u64, usize, String)> {
        let options = Options::default();
        let operands = self.operands(device, arguments, &options)?;
        let call = self.call(device, &operands, &options)?;
        let batch = call.batch().map_err(raise)?;
        let count = device.run(arguments.py(), |device| call.count(device))?.map_err(raise)?;
        Ok((*count, batch.iter().product(), count.placement().to_string()))
    }

    /// Gives a serialised partial result, and the placement.
    fn part<'py>(
        &self,
        device: &Device,
        arguments: &Bound<'py, PyList>,
        options: Options<'py>,
        first_row: u64,
    ) -> PyResult<(Bound<'py, PyBytes>, String)> {
        let py = arguments.py();
        let operands = self.operands(device, arguments, &options)?;
        let call = self.call(device, &operands, &options)?;
        let part = device.run(py, |device| call.part(device, first_row))?.map_err(raise)?;
        Ok((PyBytes::new(py, &part.to_bytes()), part.placement().to_string()))
    }
}

impl Method {
    fn operands(&self, device: &Device, arguments: &Bound<'_, PyList>, options: &Options<'_>) -> PyResult<Operands> {
        let kernel = self.method.path();
        let arguments = self.method.parameters.iter().zip(arguments);
        let arguments = arguments.map(|(parameter, object)| Argument::new(device, kernel, parameter, &object));
        let outputs = options.outputs.iter().flatten();
        let outputs = outputs.map(|(field, object)| Ok((field.extract()?, Operand::new(&object)?)));
        Ok(Operands {
            arguments: arguments.collect::<PyResult<_>>()?,
            outputs: outputs.collect::<PyResult<_>>()?,
            directions: options.directions.as_ref().map(Operand::new).transpose()?,
            diagonal: options.diagonal.as_ref().map(Operand::new).transpose()?,
        })
    }

    fn call<'a>(&self, device: &'a Device, operands: &'a Operands, options: &Options<'_>) -> PyResult<Call<'a>> {
        let name = |argument| Name { kernel: self.method.path(), argument };
        let mut call = self.method.call();
        for (parameter, argument) in self.method.parameters.iter().zip(&operands.arguments) {
            let passed = match argument {
                Argument::Lent(operand) if parameter.kind == ParameterKind::Updated => {
                    call.update(parameter.name, operand.view_mut(device, name(parameter.name))?)
                }
                _ => call.argument(parameter.name, argument.view(device, name(parameter.name))?),
            };
            passed.map_err(raise)?;
        }
        for (field, operand) in &operands.outputs {
            call.output(field, operand.view_mut(device, name(field))?).map_err(raise)?;
        }
        if let Some(directions) = &operands.directions {
            call.directions(directions.view(device, name("directions"))?).map_err(raise)?;
        }
        if let Some((seed, count)) = options.rademacher {
            call.rademacher(seed, count).map_err(raise)?;
        }
        if let Some(diagonal) = &operands.diagonal {
            call.control(diagonal.view(device, name("diagonal"))?).map_err(raise)?;
        }
        if let Some((operation, per_column, strict)) = &options.reduce {
            let reduce = match &**operation {
                "sum" => Reduce::SUM,
                "min" => Reduce::MIN,
                "max" => Reduce::MAX,
                other => return Err(name("reduce").fault(format!("it is {other:?}, but must be sum, min or max"))),
            };
            let reduce = if *per_column { reduce.per_column() } else { reduce };
            call.reduce(if *strict { reduce.strict() } else { reduce }).map_err(raise)?;
        }
        if options.row_major {
            call.row_major();
        }
        Ok(call)
    }
}

impl Argument {
    pub fn new(
        device: &Device,
        kernel: &str,
        parameter: &by_name::Parameter,
        object: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let operand = Operand::new(object)?;
        if parameter.kind == ParameterKind::Uniform {
            let view = operand.view(device, Name { kernel, argument: parameter.name })?;
            if view.location() == Location::Device {
                return AnyArray::copy_of(&device.device, Location::Host, view).map(Self::Downloaded).map_err(raise);
            }
        }
        Ok(Self::Lent(operand))
    }

    pub fn view<'a>(&'a self, device: &'a Device, name: Name<'_>) -> PyResult<by_name::AnyView<'a>> {
        match self {
            Self::Lent(operand) => operand.view(device, name),
            Self::Downloaded(array) => Ok(array.view()),
        }
    }
}
