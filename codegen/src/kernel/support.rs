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
            _ => None,
        }
    }

    pub(crate) fn supports(&self, service: Service) -> bool {
        self.obstacle(service).is_none()
    }
}

impl Program {
    /// Why its generated module has no usable `Bindings`, with the remedy; `None` if it can be a model.
    pub fn why_not_a_model(&self) -> Option<&'static str> {
        self.model_kernels().err()
    }

    /// The kernels of orders 0 to 2 that a model's passes run, or why the program cannot be a model.
    pub(crate) fn model_kernels(&self) -> Result<[&Kernel; 3], &'static str> {
        let in_f64 =
            || self.kernels.iter().filter(|kernel| kernel.element().is_none_or(|element| element == Scalar::F64));
        let of_order = |order| in_f64().find(|kernel| kernel.purpose == Purpose::Order(order));
        let value = of_order(0).ok_or("a model is computed in `f64`: add that to `types(..)`")?;
        let operands = value.operands();
        let signature = operands.signature();
        let has = |access| signature.operands().any(|operand| operand.access == access);
        let is_one_f64 = |output: &super::Output| output.field.ty == Scalar::F64 && output.field.dims.is_empty();
        let has_other_variable = value
            .arguments
            .iter()
            .any(|argument| argument.field.ty != Scalar::F64 && value.variables().contains(&argument.field.label(0)));
        if self.kernels.iter().any(|kernel| kernel.shared.is_by_argument) {
            Err("a model binds a fixed number of variables, and a table or a slice has any: sum with `order1_reduced`")
        } else if value.variables().is_empty() {
            Err("a model binds the arguments in `wrt` to coefficients, and it has none: name them, as in `wrt(eta)`")
        } else if has(Access::Update) || has(Access::Append) {
            Err("a fit repeats the pass, so a model cannot update an argument or push records: take no `&mut`")
        } else if signature.is_block() {
            Err("a model has one axis of rows, and a block has two: take out `per_row` and `per_column`")
        } else if !matches!(&value.outputs[..], [only] if is_one_f64(only)) {
            Err("a model sums one loss: return a single `f64`")
        } else if has_other_variable {
            Err("coefficients are `f64`: give that type to everything in `wrt`")
        } else if let (Some(gradient), Some(hessian)) = (of_order(1), of_order(2)) {
            Ok([value, gradient, hessian])
        } else {
            Err("a model's passes go to the Hessian: declare `order = 2` or more")
        }
    }
}
