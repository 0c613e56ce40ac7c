//! Models: a row program whose differentiated arguments are bound to coefficients, and summed over its rows in one pass.
//!
//! A generated program with one `f64` result and `order` 2 or more has a struct `Bindings`, whose method `model` makes
//! a [`Model`]. This module has what a model's passes return, and [`Merge`] for data that comes in parts.

pub(crate) mod assembly;
mod binding;
mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod edge;
mod merge;
mod parts;
mod pass;
mod results;
mod share;
mod some_rows;
mod sums;
mod tiling;

use std::fmt;
use std::sync::OnceLock;

pub use binding::Binding;
pub(crate) use binding::{Data, Viewable};
pub use edge::Edge;
pub use merge::Merge;
pub(crate) use parts::{Array, Matrix, Source, Term, Variable};
pub use results::{HessianVector, NotFiniteRow, Order0, Order1, Order2, Sums};
pub use share::{Joinable, Share, shares};

use crate::array::Input;
use crate::base::{Error, Evaluated};
use crate::device::Device;
use parts::{FreeUniform, Program};
use pass::Pass;
use sums::{Purpose, SumPlan};

/// The rows in a *leaf*. A pass sums each leaf from its first row to its last, and then adds up the leaves in a fixed
/// binary tree.
///
/// Each part given to [`Merge`] but the last has at least this many rows.
pub const LEAF_ROWS: usize = 1024;

/// The most coefficients that a model can have, and the most numbers that a pass can hold for one row.
pub const MAX_WIDTH: usize = 4096;

/// A program's total over all rows, as a function of coefficients.
///
/// Each method is one pass over the data. It forms the linear predictors, evaluates the rows and sums their
/// derivatives in the coefficients, storing nothing for a row. The bits are the same on every device, thread count and
/// memory layout.
///
/// A model comes from a generated program's `Bindings`, as in
/// `weibull::Bindings { eta: Binding::linear(&x, 0), log_scale: Binding::free(p), log_time, event }.model()?`. It is not
/// generic, so one driver serves every program:
///
/// ```
/// use rowjet_runtime::ndarray::Array1;
/// use rowjet_runtime::{Device, Error, Model};
///
/// /// Steepest descent, where each step minimises the quadratic approximation along the gradient.
/// fn descend(model: &Model<'_>, device: &Device) -> Result<Array1<f64>, Error> {
///     let mut at = Array1::zeros(model.coefficients());
///     for _ in 0..20 {
///         let gradient = model.order1(device, &at)?.into_inner().gradient;
///         let curvature = model.hessian_vector(device, &at, &gradient)?.product.dot(&gradient);
///         at.scaled_add(-gradient.dot(&gradient) / curvature, &gradient);
///     }
///     Ok(at)
/// }
/// ```
pub struct Model<'a> {
    pub(crate) program: Program,
    rows: usize,
    coefficients: usize,
    /// Everything that may vary by row. The fields below refer to these by position.
    pub(crate) arrays: Vec<Array<'a>>,
    /// Each design matrix once, however many variables it serves.
    pub(crate) matrices: Vec<Matrix>,
    /// Each number that the program is differentiated by.
    pub(crate) variables: Vec<Variable>,
    /// One for each of the kernel's inputs.
    pub(crate) inputs: Vec<Source>,
    pub(crate) tables: Vec<Data<'a>>,
    /// The bits of each uniform number.
    uniforms: Vec<u64>,
    free_uniforms: Vec<FreeUniform>,
    /// The least that a row is taken to cost, whatever its kernels say.
    least_cost: u64,
    /// What each kind of pass sums, in the order of [`Purpose`]. Each is worked out on first use.
    plans: [OnceLock<SumPlan>; 4],
}

impl Model<'_> {
    /// How many coefficients it takes: one more than the highest that a binding names.
    pub fn coefficients(&self) -> usize {
        self.coefficients
    }

    /// The rows that it sums over.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Computes the total.
    pub fn order0(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Order0>, Error> {
        self.pass(device, Purpose::Order0, self.vector("coefficients", &coefficients)?, Vec::new())
    }

    /// Computes the total and its gradient in the coefficients.
    pub fn order1(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Order1>, Error> {
        self.pass(device, Purpose::Order1, self.vector("coefficients", &coefficients)?, Vec::new())
    }

    /// Computes the total, and its gradient and Hessian in the coefficients.
    pub fn order2(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Order2>, Error> {
        self.pass(device, Purpose::Order2, self.vector("coefficients", &coefficients)?, Vec::new())
    }

    /// Computes the Hessian times `u`, which has a number for each coefficient, without forming the Hessian.
    pub fn hessian_vector(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
        u: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<HessianVector>, Error> {
        self.pass(device, Purpose::HessianVector, self.vector("coefficients", &coefficients)?, self.vector("u", &u)?)
    }

    fn pass<S: Sums>(
        &self,
        device: &Device,
        purpose: Purpose,
        coefficients: Vec<f64>,
        direction: Vec<f64>,
    ) -> Result<Evaluated<S>, Error> {
        let sums = device.run(&Pass::new(self, self.plan(purpose), coefficients, direction)?)?;
        Ok(sums.map(|sums| S::from_entries(&sums, self.coefficients)))
    }

    fn plan(&self, purpose: Purpose) -> &SumPlan {
        self.plans[purpose as usize].get_or_init(|| SumPlan::new(self, purpose))
    }

    /// The bits of each uniform number, at some coefficients.
    pub(crate) fn uniform_numbers(&self, coefficients: &[f64]) -> Vec<u64> {
        let mut numbers = self.uniforms.clone();
        for free in &self.free_uniforms {
            numbers[free.position] = coefficients[free.coefficient].to_bits();
        }
        numbers
    }

    /// A copy of a host vector with a number for each coefficient.
    pub(crate) fn vector(&self, argument: &'static str, input: &dyn Input<f64>) -> Result<Vec<f64>, Error> {
        let view = crate::array::view(input);
        let expected = self.coefficients;
        if view.is_resident() {
            let request = format!("read `{argument}` from the resident elements of");
            return Err(Error::InvalidView { request, shape: view.shape().to_vec() });
        }
        if view.shape() != [expected] {
            let shape = view.shape().to_vec();
            return Err(Error::CoefficientShape { kernel: self.program.name, argument, shape, expected });
        }
        // SAFETY: it is called only for the view's own elements, which are `f64` in host memory.
        let read = |index: usize| unsafe { view.origin().offset(index as isize * view.stride(0)).cast::<f64>().read() };
        Ok((0..expected).map(read).collect())
    }
}

impl fmt::Debug for Model<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Model");
        fields.field("program", &self.program.name).field("rows", &self.rows).field("coefficients", &self.coefficients);
        fields.finish_non_exhaustive()
    }
}
