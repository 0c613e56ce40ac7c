//! Making a model by name.

use rowjet_abi::ElementType;

use super::arguments::{parameter, push_uniform, take_as};
use super::array::with_element;
use super::{AnyView, Method, Parameter, ParameterKind, Program, position};
use crate::base::Error;
use crate::model::assembly::{Assembly, ModelCode};
use crate::model::{Binding, Model};

/// The arguments of a program as a model: a [`Binding`] for each variable, and data for every other argument.
#[derive(Debug)]
pub struct Bindings<'a> {
    program: &'static Program,
    code: &'static ModelCode,
    /// The method of order 0, in `f64`.
    value: &'static Method,
    /// One for each parameter.
    data: Vec<Option<AnyView<'a>>>,
    /// One for each variable.
    bindings: Vec<Option<Binding<'a>>>,
}

impl<'a> Bindings<'a> {
    pub(super) fn new(program: &'static Program) -> Result<Self, Error> {
        let code = program.model.map_err(|cause| Error::NotAModel { program: program.name, cause })?;
        let value = program.method("order0", Some(ElementType::F64))?;
        let data = value.parameters.iter().map(|_| None).collect();
        Ok(Self { program, code, value, data, bindings: code.variables.iter().map(|_| None).collect() })
    }

    /// What takes a binding: each number that is differentiated by, and each slice.
    pub fn variables(&self) -> &'static [&'static str] {
        self.code.variables
    }

    /// The program's arguments. Those that have [`variables`](Parameter::variables) are bound, and the others are data.
    pub fn parameters(&self) -> &'static [Parameter] {
        self.value.parameters
    }

    /// Passes an argument that is not differentiated by.
    pub fn data(&mut self, name: &str, mut view: AnyView<'a>) -> Result<&mut Self, Error> {
        let kernel = self.program.name;
        let position = parameter(kernel, self.parameters(), name)?;
        let parameter = &self.parameters()[position];
        if !parameter.variables.is_empty() {
            let cause = "it is differentiated by, so it takes a binding".into();
            return Err(Error::InvalidArgument { kernel, argument: parameter.name, cause });
        }
        take_as(kernel, parameter.name, parameter.element, &mut view.0)?;
        self.data[position] = Some(view);
        Ok(self)
    }

    /// Binds one of the [variables](Self::variables), such as `eta` or `eta[1]`.
    pub fn bind(&mut self, variable: &str, binding: Binding<'a>) -> Result<&mut Self, Error> {
        let position = position(self.program.name, "variable", self.variables().iter().copied(), variable)?;
        self.bindings[position] = Some(binding);
        Ok(self)
    }

    /// Checks the bindings and the shapes, and gives the total over the rows as a function of the coefficients.
    pub fn model(mut self) -> Result<Model<'a>, Error> {
        let ModelCode { name: kernel, variables, .. } = *self.code;
        let missing = |argument| Error::MissingArgument { kernel, argument };
        let mut assembly = Assembly::new(self.code);
        for (parameter, data) in self.parameters().iter().zip(self.data) {
            assembly = if parameter.variables.is_empty() {
                with_data(assembly, kernel, parameter, data.ok_or_else(|| missing(parameter.name))?)?
            } else {
                // A program with slices in `wrt` counts a whole array as one variable, and its model does not.
                let is_own = |&variable: &usize| variables[variable].split('[').next() == Some(parameter.name);
                let own: Vec<usize> = (0..variables.len()).filter(is_own).collect();
                let take =
                    |&variable: &usize| self.bindings[variable].take().ok_or_else(|| missing(variables[variable]));
                let bindings = own.iter().map(take).collect::<Result<Vec<_>, _>>()?;
                match parameter.kind {
                    ParameterKind::Uniform => assembly.bound_uniform(&own, bindings),
                    _ => assembly.bound(&own, bindings),
                }
            };
        }
        assembly.finish()
    }
}

fn with_data<'a>(
    assembly: Assembly<'a>,
    kernel: &'static str,
    parameter: &Parameter,
    data: AnyView<'a>,
) -> Result<Assembly<'a>, Error> {
    if parameter.kind == ParameterKind::Uniform {
        let mut words = Vec::new();
        push_uniform(kernel, parameter, &data.0, &mut words)?;
        return Ok(assembly.uniform(&words));
    }
    with_element!(parameter.element, T => {
        let data = data.typed::<T>().expect("its type was checked when it was passed");
        Ok(if parameter.kind == ParameterKind::Table { assembly.table::<T>(data) } else { assembly.input::<T>(data) })
    })
}
