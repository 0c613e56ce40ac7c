//! Making a model by name.

use rowjet_abi::ElementType;

use super::arguments::{parameter, push_uniform, take_as};
use super::array::with_element;
use super::{AnyView, Method, Parameter, ParameterKind, Program, Runs, position};
use crate::array::Sparsity;
use crate::base::Error;
use crate::kernel::Plan;
use crate::model::assembly::Assembly;
use crate::model::{Binding, Model};

/// The arguments of a program as a model: a [`Binding`] for each variable, and data for every other argument.
#[derive(Debug)]
pub struct Bindings<'a> {
    program: &'static Program,
    /// The methods of orders 0 to 2, in `f64`.
    orders: [&'static Method; 3],
    /// One for each parameter.
    data: Vec<Option<AnyView<'a>>>,
    /// One for each variable.
    bindings: Vec<Option<Binding<'a>>>,
}

impl<'a> Bindings<'a> {
    pub(super) fn new(program: &'static Program) -> Result<Self, Error> {
        if let Some(cause) = program.why_not_a_model {
            return Err(Error::NotAModel { program: program.name, cause });
        }
        let order = |name| program.method(name, Some(ElementType::F64));
        let orders = [order("order0")?, order("order1")?, order("order2")?];
        let data = orders[0].parameters.iter().map(|_| None).collect();
        Ok(Self { program, orders, data, bindings: program.variables.iter().map(|_| None).collect() })
    }

    /// The program's arguments. Those that have [`variables`](Parameter::variables) are bound, and the others are data.
    pub fn parameters(&self) -> &'static [Parameter] {
        self.orders[0].parameters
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

    /// Binds one of the [variables](Program::variables), such as `eta` or `eta[1]`.
    pub fn bind(&mut self, variable: &str, binding: Binding<'a>) -> Result<&mut Self, Error> {
        let position = position(self.program.name, "variable", self.program.variables.iter().copied(), variable)?;
        self.bindings[position] = Some(binding);
        Ok(self)
    }

    /// Checks the bindings and the shapes, and gives the total over the rows as a function of the coefficients.
    pub fn model(mut self) -> Result<Model<'a>, Error> {
        let Program { name: kernel, variables, .. } = *self.program;
        let missing = |argument| Error::MissingArgument { kernel, argument };
        let [gradient, hessian] = [self.orders[1], self.orders[2]].map(patterns);
        let plans = [plan(self.orders[0])?, plan(self.orders[1])?, plan(self.orders[2])?];
        let mut assembly = Assembly::new(kernel, variables, plans, [&gradient, &hessian]);
        for (parameter, data) in self.parameters().iter().zip(self.data) {
            assembly = if parameter.variables.is_empty() {
                with_data(assembly, kernel, parameter, data.ok_or_else(|| missing(parameter.name))?)?
            } else {
                let take =
                    |&variable: &usize| self.bindings[variable].take().ok_or_else(|| missing(variables[variable]));
                let bindings = parameter.variables.iter().map(take).collect::<Result<Vec<_>, _>>()?;
                match parameter.kind {
                    ParameterKind::Uniform => assembly.bound_uniform(parameter.variables, bindings),
                    _ => assembly.bound(parameter.variables, bindings),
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

fn plan(method: &Method) -> Result<Plan, Error> {
    if let Runs::Plan(plan) = method.runs { Ok(plan) } else { Err(method.kernel().mismatch()) }
}

/// The sparsity of each of a method's blocks of derivatives.
fn patterns(method: &Method) -> Vec<Sparsity> {
    method.fields.iter().filter_map(|field| field.sparsity).collect()
}
