//! One pass over a model's data, as the devices see it.

use super::Model;
use super::plan::Plan;
use crate::CpuPath;
use crate::batch::Bound;
use crate::kernel::{Axis, ElementType, Kernel, Operand};
use crate::prepared::Words;
use crate::reduce::{Op, Record};
use crate::view::View;

/// A model at some coefficients.
///
/// A linear variable is `((s0 + s1) + (s2 + s3)) + 0`, plus its offset if it has one. Each `s` is an fma chain from +0
/// over the columns whose number is that modulo 4. Its *step* is the same of the direction, without the offset.
pub(crate) struct Pass<'a> {
    pub model: &'a Model<'a>,
    pub plan: &'a Plan,
    pub kernel: &'static Kernel,
    pub uniforms: Words,
    pub coefficients: Vec<f64>,
    /// Empty unless the pass is a Hessian-vector product.
    pub direction: Vec<f64>,
    arrays: Vec<View<'a>>,
    tables: Vec<View<'a>>,
}

impl<'a> Pass<'a> {
    pub fn new(model: &'a Model<'a>, plan: &'a Plan, coefficients: Vec<f64>, direction: Vec<f64>) -> Self {
        let (order, mut uniforms) = (&model.program.orders[plan.order], model.uniforms.clone());
        model.free_uniforms.iter().for_each(|&(word, index)| uniforms[word] = coefficients[index].to_bits());
        let arrays = model.arrays.iter().map(|array| array.data.view()).collect();
        let tables = model.tables.iter().map(|table| table.view()).collect();
        let (kernel, uniforms) = (order.code.kernel, order.code.words(&uniforms));
        Self { model, plan, kernel, uniforms, coefficients, direction, arrays, tables }
    }

    /// One of the model's arrays. Its batch has at most one axis.
    pub fn array(&self, position: usize) -> Bound<'_> {
        let array = &self.model.arrays[position];
        Bound { name: array.name, dims: &array.dims, view: &self.arrays[position], per_row: false }
    }

    pub fn arrays(&self) -> impl Iterator<Item = Bound<'_>> + Clone {
        (0..self.arrays.len()).map(|position| self.array(position))
    }

    pub fn tables(&self) -> impl Iterator<Item = Bound<'_>> + Clone {
        self.kernel.tables.iter().zip(&self.tables).map(|(operand, view)| Bound::new(operand, view))
    }

    /// The kernel's output columns: the value and then its derivatives.
    pub fn outputs(&self) -> usize {
        1 + self.model.program.orders[self.plan.order].derivatives.len()
    }

    /// A record as the tree combines it. The processor must have `path`.
    pub fn record(&self, path: CpuPath) -> Record<'static> {
        const SUMS: &[Operand] =
            &[Operand { name: "sums", size: 8, dims: &[], ty: ElementType::F64, axis: Axis::Both }];
        Record { outputs: SUMS, op: Op::Sum, path, width: self.plan.entries }
    }
}

/// The CUDA modules of each of a model's passes, for any GPU.
#[cfg(feature = "cuda")]
pub fn modules(model: &Model<'_>, hardware: crate::gpu::Hardware) -> Result<Vec<Vec<String>>, crate::Error> {
    use super::plan::Purpose;

    let modules = |purpose| {
        let zeros = vec![0.0; model.coefficients];
        let direction = if purpose == Purpose::HessianVector { zeros.clone() } else { Vec::new() };
        crate::gpu::pass_modules(&Pass::new(model, model.plan(purpose), zeros, direction), hardware)
    };
    [Purpose::Order0, Purpose::Order1, Purpose::Order2, Purpose::HessianVector].into_iter().map(modules).collect()
}
