//! Which services a kernel has, and why it lacks any other. Printers ask here, and decide nothing of the kind themselves.
//!
//! What a declaration cannot combine at all is refused earlier, by `front/program/rules.rs`.

use rowjet_abi::Access;

use super::{Kernel, Program, Purpose};
use crate::base::number::Scalar;

/// Something that the generator makes from a kernel, besides the call that stores every row.
#[derive(Clone, Copy)]
pub enum Service {
    /// Source that a driver compiles without NVRTC.
    Ptx,
    /// The methods that end in `_reduced`.
    Reduction,
    /// A function for one row: in the module `row`, and in the CUDA header.
    RowFunction,
    /// An entry point in which a whole warp takes each row.
    WarpRows,
}

impl Kernel {
    /// Why it lacks a service, as a clause; `None` if it has it.
    pub(crate) fn obstacle(&self, service: Service) -> Option<&'static str> {
        let operands = self.operands();
        let signature = operands.signature();
        let has = |access| signature.operands().any(|operand| operand.access == access);
        match service {
            // Each of these needs a launch loop that is written only as a C++ template.
            Service::Ptx if signature.is_block() => Some("its batch is a block, which needs NVRTC"),
            Service::Ptx if has(Access::Slice) => Some("it reads slices, which need NVRTC"),
            Service::Ptx if has(Access::Append) => Some("it pushes records, which need NVRTC"),
            Service::Ptx if self.outputs.iter().any(|output| !output.by.is_empty() && output.streaming.is_some()) => {
                Some("it has derivatives by argument, which need NVRTC")
            }
            Service::Reduction if has(Access::Append) => Some("it pushes records, which are stored and not reduced"),
            Service::Reduction if signature.results().is_empty() => Some("it has no result to reduce"),
            Service::RowFunction if has(Access::Append) => Some("it pushes records, which only the runtime can hold"),
            Service::RowFunction if matches!(self.purpose, Purpose::Taylor(_)) => {
                Some("its directions are arguments that only the runtime can make")
            }
            Service::WarpRows if has(Access::Update) || has(Access::Append) => {
                Some("a warp's threads would each repeat its updates or its records")
            }
            Service::WarpRows if signature.is_block() || !signature.summed().is_empty() => {
                Some("its launch loop has another use for a warp's threads")
            }
            _ => None,
        }
    }

    /// Whether its results can be reduced over the rows.
    #[doc(hidden)]
    pub fn can_reduce(&self) -> bool {
        self.supports(Service::Reduction)
    }

    pub(crate) fn supports(&self, service: Service) -> bool {
        self.obstacle(service).is_none()
    }
}

/// The kernels that a model's passes run.
pub struct ModelKernels<'p> {
    /// From order 0 on. There are at least two.
    pub orders: Vec<&'p Kernel>,
    /// The second and the third derivative along directions.
    pub contractions: [Option<&'p Kernel>; 2],
}

impl Program {
    /// Why its generated module has no usable `Bindings`, with the remedy; `None` if it can be a model.
    pub fn why_not_a_model(&self) -> Option<&'static str> {
        self.model_kernels().err()
    }

    /// Whether it can be a model whose rows are groups, given kernels for those.
    pub(crate) fn has_groups(&self) -> bool {
        self.model_value().is_ok_and(|value| value.shared.is_by_argument)
    }

    /// The kernels that a model's passes run, or why the program cannot be a model.
    pub(crate) fn model_kernels(&self) -> Result<ModelKernels<'_>, &'static str> {
        let has_groups = self.model_value()?.shared.is_by_argument;
        let kernels = if has_groups { &self.group_kernels } else { &self.kernels };
        let third = if has_groups { Purpose::ThirdVector } else { Purpose::Contraction(3) };
        let orders: Vec<_> = (0..=3).map_while(|order| in_f64(kernels, Purpose::Order(order))).collect();
        if orders.is_empty() {
            return Err(
                "the derivatives of its groups are past a limit: take fewer arguments, or ask for a lower order",
            );
        }
        let kinds = |kernel: &Kernel| {
            let data = kernel.arguments.iter().enumerate().filter(|(position, _)| !kernel.wrt().contains(position));
            data.map(|(_, argument)| argument.kind()).collect::<Vec<_>>()
        };
        if kinds(orders[0]) != kinds(self.model_value()?) {
            return Err(
                "a uniform in `wrt` is bound to coefficients: take its fields that are not floats apart from it",
            );
        }
        Ok(ModelKernels { orders, contractions: [Purpose::Contraction(2), third].map(|it| in_f64(kernels, it)) })
    }

    /// The program's own kernel of order 0, or why the program cannot be a model.
    fn model_value(&self) -> Result<&Kernel, &'static str> {
        let value =
            in_f64(&self.kernels, Purpose::Order(0)).ok_or("a model is computed in `f64`: add that to `types(..)`")?;
        let operands = value.operands();
        let signature = operands.signature();
        let has = |access| signature.operands().any(|operand| operand.access == access);
        let is_one_f64 = |output: &super::Output| output.field.ty == Scalar::F64 && output.field.dims.is_empty();
        let variables = || value.wrt().iter().map(|&position| &value.arguments[position]);
        if variables().any(|argument| argument.access == Access::Gather && !argument.is_ragged) {
            Err("all rows share a table in `wrt`: bind one entry with `Binding::indexed`, or sum with `order1_reduced`")
        } else if value.variables().is_empty() {
            Err("a model binds the arguments in `wrt` to coefficients, and it has none: name them, as in `wrt(eta)`")
        } else if has(Access::Update) || has(Access::Append) {
            Err("a fit repeats the pass, so a model cannot update an argument or push records: take no `&mut`")
        } else if signature.is_block() {
            Err("a model has one axis of rows, and a block has two: take out `per_row` and `per_column`")
        } else if !matches!(&value.outputs[..], [only] if is_one_f64(only)) {
            Err("a model sums one loss: return a single `f64`")
        } else if variables().any(|argument| argument.field.ty != Scalar::F64) {
            Err("coefficients are `f64`: give that type to everything in `wrt`")
        } else if value.wrt().iter().any(|&position| !has_plain_entries(value, position)) {
            Err("a binding gives an observation one `f64`: take arrays and other types in ragged slices of their own")
        } else if in_f64(&self.kernels, Purpose::Order(1)).is_none() {
            Err("a model's passes give the gradient: declare `order = 1` or more")
        } else {
            Ok(value)
        }
    }
}

fn in_f64(kernels: &[Kernel], purpose: Purpose) -> Option<&Kernel> {
    kernels.iter().find(|it| it.purpose == purpose && it.element().is_none_or(|element| element == Scalar::F64))
}

/// Whether an argument is no field of a ragged slice, or all the fields of that slice are single variables.
fn has_plain_entries(kernel: &Kernel, position: usize) -> bool {
    let is_ragged = |&other: &usize| kernel.arguments[other].is_ragged;
    let earlier = (0..=position).rev().take_while(is_ragged);
    let later = (position..kernel.arguments.len()).take_while(is_ragged);
    earlier.chain(later).all(|field| kernel.wrt().contains(&field) && kernel.arguments[field].field.dims.is_empty())
}
