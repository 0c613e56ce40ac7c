//! One pass over a model's data, as a task for either device.

use super::Model;
use super::sums::SumPlan;
use crate::array::{Bound, View};
use crate::base::{CpuPath, Error, Evaluated, Settings};
use crate::device::Task;
use crate::kernel::{Kernel, Words};
use crate::reduce::{Op, Partial};

/// A model at some coefficients.
///
/// A linear variable is `((s0 + s1) + (s2 + s3)) + 0`, plus its offset if it has one. Each `s` is an fma chain from +0
/// over the columns whose number is that modulo 4. Its *step* is the same of the direction, without the offset.
pub(crate) struct Pass<'a> {
    pub model: &'a Model<'a>,
    pub plan: &'a SumPlan,
    pub kernel: &'static Kernel,
    /// The kernel's uniform words.
    pub uniforms: Vec<u64>,
    pub coefficients: Vec<f64>,
    /// Empty unless the pass is a Hessian-vector product.
    pub direction: Vec<f64>,
    arrays: Vec<View<'a>>,
    tables: Vec<View<'a>>,
}

impl<'a> Pass<'a> {
    pub fn new(
        model: &'a Model<'a>,
        plan: &'a SumPlan,
        coefficients: Vec<f64>,
        direction: Vec<f64>,
    ) -> Result<Self, Error> {
        let kernel = model.program.orders[plan.order].kernel;
        let mut numbers = model.uniforms.clone();
        for free in &model.free_uniforms {
            numbers[free.position] = coefficients[free.coefficient].to_bits();
        }
        let mut words = Words::new();
        kernel.prepare_words(&numbers, &mut words)?;
        let arrays = model.arrays.iter().map(|array| array.view(kernel)).collect::<Result<_, _>>()?;
        let tables = model.tables.iter().map(|table| table.view()).collect();
        Ok(Self { model, plan, kernel, uniforms: words.to_vec(), coefficients, direction, arrays, tables })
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
        self.kernel.signature.tables.iter().zip(&self.tables).map(|(operand, view)| Bound::new(operand, view))
    }

    /// The kernel's output columns: the value and then its derivatives.
    pub fn outputs(&self) -> usize {
        1 + self.model.program.orders[self.plan.order].derivatives.len()
    }

    /// The layout of the sums of some rows, as the tree combines them. The processor must have `path`.
    pub fn partial(&self, path: CpuPath) -> Partial<'static> {
        Partial::of::<f64>(Op::Sum, path, self.plan.entries)
    }
}

impl Task for Pass<'_> {
    /// The sums of all rows, as [`SumPlan`] lists them.
    type Output = Vec<f64>;

    fn is_resident(&self) -> bool {
        self.arrays().chain(self.tables()).any(Bound::is_resident)
    }

    fn run_on_cpu(&self, settings: &Settings) -> Result<Evaluated<Vec<f64>>, Error> {
        super::cpu::run(self, settings.cpu_path, settings.threads)
    }
}

/// The numbers in a partial result.
pub(super) fn sums_of(words: &[u64]) -> Vec<f64> {
    words.iter().copied().map(f64::from_bits).collect()
}
