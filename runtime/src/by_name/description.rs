//! What a program says about itself. Generated code holds these as constants, so they cost nothing unless they are used.

use rowjet_abi::{Axes, ElementType};

use super::{Bindings, Call, unknown};
use crate::array::Sparsity;
use crate::base::Error;
use crate::kernel::{Kernel, Plan};
use crate::model::assembly::ModelCode;
use crate::taylor::{TaylorKernels, Vector};

/// A function with `#[row]`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Program {
    /// The function's name.
    pub name: &'static str,
    /// Its doc comment.
    pub docs: &'static str,
    /// What is differentiated by, in the order of a derivative's indices: `eta`, `x[0]`.
    pub variables: &'static [&'static str],
    /// The floats of the result, which are what is differentiated.
    pub outputs: &'static [&'static str],
    /// The floats of a record.
    pub record_outputs: &'static [&'static str],
    /// Its methods, starting with `order0`. A generic program has them all for each of its types in turn.
    pub methods: &'static [Method],
    /// Why it gives no [`bindings`](Self::bindings), with the remedy.
    pub why_not_a_model: Option<&'static str>,
    pub(super) model: Result<&'static ModelCode, &'static str>,
}

/// One thing that can be computed from a program's arguments, for one element type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Method {
    /// The name that it has in Rust, such as `order2` or `laplacian`.
    pub name: &'static str,
    /// What it computes, as in "the value and its first derivatives".
    pub summary: &'static str,
    /// Which of the types in `types(..)` it is for.
    pub element: Option<ElementType>,
    /// The program's arguments, and then any directions or cotangents of a contraction.
    pub parameters: &'static [Parameter],
    /// Its results.
    pub fields: &'static [Field],
    pub(super) runs: Runs,
}

/// The kernels behind a [`Method`].
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Runs {
    Plan(Plan),
    Coefficients(&'static TaylorKernels, Vector),
    HessianDiagonal(&'static TaylorKernels, Vector),
    Laplacian(&'static TaylorKernels, Vector),
}

/// An argument of a method, or one field of a tuple, struct or enum that is an argument.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The name that it has in `Inputs`.
    pub name: &'static str,
    /// The type of its numbers.
    pub element: ElementType,
    /// The dimensions of one row's value, or of one entry of a table.
    pub dims: &'static [usize],
    /// How it relates to the rows.
    pub kind: ParameterKind,
    /// Which axes of a block it varies over.
    pub axes: Axes,
    /// If it says which variant of an enum a row has, the name and the number of each.
    pub variants: &'static [(&'static str, i32)],
    /// The positions in [`Program::variables`] of its numbers, or of itself if derivatives are by argument.
    pub variables: &'static [usize],
}

/// How a [`Parameter`] relates to the rows, and so which shape it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// One value for the batch, in host memory: `[dims..]`.
    Uniform,
    /// A value for each row: `[batch.., dims..]`.
    Row,
    /// The same, updated in place.
    Updated,
    /// Numbers for each row, of any one length: `[batch.., len]`.
    Slice,
    /// Entries that all rows share: `[len, dims..]`, or `[len, columns]` if it varies over a block's columns.
    Table,
    /// Where each row's entries of a ragged slice start, and where the last ends: `[rows + 1]`.
    Offsets,
}

/// One array of a method's results.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Field {
    /// The name that it has in the Rust struct.
    pub name: &'static str,
    /// The type of its numbers.
    pub element: ElementType,
    /// Its last axes. One that is as long as a table, a slice or the directions is 0 here.
    pub dims: &'static [usize],
    /// What its first axes run over.
    pub kind: FieldKind,
    /// For a block of derivatives, which entry each column holds.
    pub sparsity: Option<&'static Sparsity>,
    /// How many variables index each of those entries, unless they are chosen partials.
    pub rank: Option<usize>,
    /// For a derivative by argument, the arguments that it is by.
    pub by: &'static [&'static str],
}

/// What the first axes of a [`Field`] run over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldKind {
    /// The rows of the batch, or what a reduction leaves of them.
    Batch,
    /// There are none: every call sums it over the rows.
    Summed,
    /// The start of each row's records, and the end of the last.
    Offsets,
    /// The records of all rows.
    Records,
}

impl Program {
    /// The method of this name for one of a generic program's types. The default is `f64`, or else the first listed.
    ///
    /// A program that is not generic ignores the type.
    pub fn method(&self, name: &str, element: Option<ElementType>) -> Result<&'static Method, Error> {
        let has = |element| self.methods.iter().any(|method| method.element == Some(element));
        let first = self.methods.first().and_then(|method| method.element);
        let element =
            first.map(|first| element.unwrap_or(if has(ElementType::F64) { ElementType::F64 } else { first }));
        if let Some(missing) = element.filter(|&element| !has(element)) {
            let instances = self.methods.iter().filter(|method| method.name == self.methods[0].name);
            let types = instances.filter_map(|method| method.element).map(ElementType::name);
            return Err(unknown(self.name, "type", types, missing.name()));
        }
        let instance = self.methods.iter().filter(|method| method.element == element);
        let found = instance.clone().find(|method| method.name == name);
        found.ok_or_else(|| unknown(self.name, "method", instance.map(|method| method.name), name))
    }

    /// Starts to make a [`Model`](crate::Model) of it.
    pub fn bindings<'a>(&'static self) -> Result<Bindings<'a>, Error> {
        Bindings::new(self)
    }

    #[doc(hidden)]
    pub const fn __new(
        name: &'static str,
        docs: &'static str,
        [variables, outputs, record_outputs]: [&'static [&'static str]; 3],
        methods: &'static [Method],
        model: Result<&'static ModelCode, &'static str>,
    ) -> Self {
        let why_not_a_model = if let Err(why) = model { Some(why) } else { None };
        Self { name, docs, variables, outputs, record_outputs, methods, why_not_a_model, model }
    }
}

impl Method {
    /// Starts a call.
    pub fn call<'a>(&'static self) -> Call<'a> {
        Call::new(self)
    }

    /// Its name in messages, such as `weibull::order2`.
    pub fn path(&self) -> &'static str {
        self.kernel().name
    }

    /// Whether it takes [`Call::reduce`].
    pub fn can_reduce(&self) -> bool {
        let signature = &self.kernel().signature;
        matches!(self.runs, Runs::Plan(_)) && signature.appended().is_empty() && !signature.results().is_empty()
    }

    /// Whether it takes [`Call::count`]: its one result is a `bool`.
    pub fn can_count(&self) -> bool {
        matches!(self.runs, Runs::Plan(_)) && self.kernel().signature.is_countable()
    }

    /// Whether it needs [`Call::directions`] or [`Call::rademacher`].
    pub fn takes_directions(&self) -> bool {
        matches!(self.runs, Runs::Coefficients(..) | Runs::Laplacian(..))
    }

    /// Whether it takes [`Call::control`].
    pub fn takes_control(&self) -> bool {
        matches!(self.runs, Runs::Laplacian(..))
    }

    /// For a method of `taylor(x)`, the parameter `x`. Directions and a control variate have its element type.
    pub fn vector(&self) -> Option<&'static Parameter> {
        let (Runs::Coefficients(_, vector) | Runs::HessianDiagonal(_, vector) | Runs::Laplacian(_, vector)) = self.runs
        else {
            return None;
        };
        let signature = &self.kernel().signature;
        let operand = match vector {
            Vector::Table(position) => signature.tables.get(position),
            Vector::Input(position) => signature.inputs.get(position),
        };
        self.parameters.iter().find(|parameter| operand.is_some_and(|operand| operand.name == parameter.name))
    }

    /// The kernel that writes its results.
    pub(super) fn kernel(&self) -> &'static Kernel {
        match self.runs {
            Runs::Plan(plan) => plan.last(),
            Runs::Coefficients(kernels, _) => kernels.taylor.last(),
            Runs::HessianDiagonal(kernels, _) => kernels.hessian_diagonal.last(),
            Runs::Laplacian(kernels, _) => kernels.laplacian.last(),
        }
    }

    #[doc(hidden)]
    pub const fn __new(
        name: &'static str,
        summary: &'static str,
        element: Option<ElementType>,
        parameters: &'static [Parameter],
        fields: &'static [Field],
        runs: Runs,
    ) -> Self {
        Self { name, summary, element, parameters, fields, runs }
    }
}

impl Parameter {
    #[doc(hidden)]
    pub const fn __new(
        name: &'static str,
        element: ElementType,
        dims: &'static [usize],
        kind: ParameterKind,
        axes: Axes,
    ) -> Self {
        Self { name, element, dims, kind, axes, variants: &[], variables: &[] }
    }

    #[doc(hidden)]
    pub const fn __variants(self, variants: &'static [(&'static str, i32)]) -> Self {
        Self { variants, ..self }
    }

    #[doc(hidden)]
    pub const fn __variables(self, variables: &'static [usize]) -> Self {
        Self { variables, ..self }
    }
}

impl Field {
    /// For a block of derivatives of one rank, the extent of each index of an entry.
    pub fn tensor_shape(&self) -> Option<Vec<usize>> {
        Some(self.sparsity?.dims(self.rank?).to_vec())
    }

    #[doc(hidden)]
    pub const fn __new(name: &'static str, element: ElementType, dims: &'static [usize], kind: FieldKind) -> Self {
        Self { name, element, dims, kind, sparsity: None, rank: None, by: &[] }
    }

    #[doc(hidden)]
    pub const fn __block(self, sparsity: &'static Sparsity, rank: Option<usize>) -> Self {
        Self { sparsity: Some(sparsity), rank, ..self }
    }

    #[doc(hidden)]
    pub const fn __by(self, by: &'static [&'static str]) -> Self {
        Self { by, ..self }
    }
}
