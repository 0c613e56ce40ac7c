//! Models: a row program whose differentiated arguments are bound to coefficients, and summed over its rows in one pass.
//!
//! A generated program with one `f64` result and something in `wrt` has a struct `Bindings`, whose method `model` makes
//! a [`Model`]. This module has what a model's passes return, and [`Merge`] for data that comes in parts.

pub(crate) mod assembly;
mod binding;
mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod edge;
mod indices;
mod joinable;
mod merge;
mod parts;
mod pass;
mod portable;
mod results;
mod scores;
mod shapes;
mod share;
mod some_rows;
mod sparse_results;
pub(crate) mod staged;
mod sums;
mod tiling;

use std::fmt;
use std::sync::Arc;

pub use binding::Binding;
pub(crate) use binding::{Data, Viewable};
pub use edge::Edge;
pub use joinable::Joinable;
pub use merge::Merge;
pub(crate) use parts::{Addend, Array, Matrix, Predictor, Source, Term, Variable};
pub use results::{HessianDerivative, HessianVector, NotFiniteRow, Order0, Order1, Order2, Sums};
pub use scores::Scores;
pub use share::{Share, shares};
pub use sparse_results::{Pattern, SparseHessian, SparseOrder2};

use crate::array::Input;
use crate::base::process::PerProcess;
use crate::base::{Error, Evaluated};
use crate::device::Device;
use crate::resident::packed_on_host;
use parts::{FreeUniform, Program};
use pass::Pass;
use staged::StagedPass;
use sums::{Purpose, SumPlan};

/// The rows in a *leaf*. A pass sums each leaf from its first row to its last, and then adds up the leaves in a fixed
/// binary tree.
///
/// Each part given to [`Merge`] but the last has at least this many rows.
pub const LEAF_ROWS: usize = 1024;

/// The most coefficients in linear and free terms or in a dense Hessian, and the most numbers that a fused pass can hold
/// for one row.
pub const MAX_WIDTH: usize = 4096;

/// The most coefficients that a model with a sparse or indexed term can have.
pub const MAX_COEFFICIENTS: usize = 1 << 24;

/// The most products of sparse terms that a Hessian can take, and the most entries that its dense coefficients can have.
pub const MAX_PRODUCTS: usize = 1 << 28;

/// A program's total over all rows, as a function of coefficients.
///
/// Each method is one pass over the data. It forms the linear predictors, evaluates the rows and sums their
/// derivatives in the coefficients. The bits are the same on every device, thread count and memory layout.
///
/// A row may be a *group*: one whose slice of linear predictors is bound to a design over its *observations*.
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
    /// What each variable is bound to.
    pub(crate) predictors: Vec<Predictor>,
    /// How many orders, from 0 on, the fused pass serves. If it serves none, the next two lists are empty.
    pub(crate) fused_orders: usize,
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
    /// Whether a sparse term was given on a GPU, where passes then run.
    has_resident_indices: bool,
    /// The least that a row is taken to cost, whatever its kernels say.
    least_cost: u64,
    /// What each kind of fused pass sums, in the order of [`Purpose`]. Each is worked out on first use.
    plans: [PerProcess<SumPlan>; 4],
    staged_plan: PerProcess<Result<staged::Plan, Error>>,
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

    /// The highest derivative that its passes can take: 1, 2 or 3. It follows from the program's `order` and `contract`.
    pub fn order(&self) -> usize {
        self.program.order()
    }

    /// Whether some binding has a sparse or indexed term.
    pub fn is_sparse(&self) -> bool {
        self.predictors.iter().any(|predictor| predictor.sparse_terms().next().is_some())
    }

    /// Computes the total.
    pub fn order0(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Order0>, Error> {
        let coefficients = self.vector("coefficients", &coefficients)?;
        match self.is_fused(0) {
            true => self.pass(device, Purpose::Order0, coefficients, Vec::new()),
            false => self.staged(device, &coefficients).order0(),
        }
    }

    /// Computes the total and its gradient in the coefficients.
    pub fn order1(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Order1>, Error> {
        let coefficients = self.vector("coefficients", &coefficients)?;
        match self.is_fused(1) {
            true => self.pass(device, Purpose::Order1, coefficients, Vec::new()),
            false => self.staged(device, &coefficients).order1(),
        }
    }

    /// Computes the total, and its gradient and Hessian in the coefficients, of which there may be up to [`MAX_WIDTH`].
    pub fn order2(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Order2>, Error> {
        let coefficients = self.vector("coefficients", &coefficients)?;
        if self.is_fused(2) {
            return self.pass(device, Purpose::Order2, coefficients, Vec::new());
        }
        self.expect_at_most("coefficients for a dense Hessian, so use `order2_sparse`", self.coefficients, MAX_WIDTH)?;
        let sums = self.order2_sparse(device, &coefficients)?;
        Ok(sums.map(|SparseOrder2 { value, gradient, hessian }| Order2 {
            value,
            gradient,
            hessian: hessian.to_dense(),
        }))
    }

    /// The same as [`order2`](Self::order2), to the bit, with only the entries of the [pattern](Self::hessian_pattern).
    pub fn order2_sparse(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<SparseOrder2>, Error> {
        let coefficients = self.vector("coefficients", &coefficients)?;
        let pattern = self.hessian_pattern()?;
        if !self.is_fused(2) {
            return self.staged(device, &coefficients).order2();
        }
        let sums = self.pass::<Order2>(device, Purpose::Order2, coefficients, Vec::new())?;
        Ok(sums.map(|Order2 { value, gradient, hessian }| SparseOrder2 {
            value,
            gradient,
            hessian: SparseHessian::from_dense(pattern, &hessian),
        }))
    }

    /// Which entries of the Hessian can be other than zero. It is found once, and kept.
    ///
    /// Past [`MAX_PRODUCTS`] it is an error, and the model has only [`hessian_vector`](Self::hessian_vector).
    pub fn hessian_pattern(&self) -> Result<Arc<Pattern>, Error> {
        self.program.expect_order(2)?;
        staged::pattern(self)
    }

    /// Computes the Hessian times `u`, which has a number for each coefficient, without forming the Hessian.
    pub fn hessian_vector(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
        u: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<HessianVector>, Error> {
        let coefficients = self.vector("coefficients", &coefficients)?;
        let direction = self.vector("u", &u)?;
        self.program.expect_order(2)?;
        match self.is_fused(2) {
            true => self.pass(device, Purpose::HessianVector, coefficients, direction),
            false => self.staged(device, &coefficients).hessian_vector(&direction),
        }
    }

    /// Computes the derivative of the Hessian as the coefficients move along `u`: the matrix Σₖ fᵢⱼₖ uₖ.
    ///
    /// The program needs `contract(third)` or `order = 3`. There may be up to [`MAX_WIDTH`] coefficients.
    pub fn hessian_derivative(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
        u: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<HessianDerivative>, Error> {
        let what = "coefficients for a dense Hessian, so use `hessian_derivative_sparse`";
        self.expect_at_most(what, self.coefficients, MAX_WIDTH)?;
        let sums = self.hessian_derivative_sparse(device, coefficients, u)?;
        Ok(sums.map(|derivative| HessianDerivative { derivative: derivative.to_dense() }))
    }

    /// The same, to the bit, with only the entries of the Hessian's [pattern](Self::hessian_pattern).
    pub fn hessian_derivative_sparse(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
        u: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<SparseHessian>, Error> {
        let coefficients = self.vector("coefficients", &coefficients)?;
        let direction = self.vector("u", &u)?;
        self.program.expect_order(3)?;
        self.staged(device, &coefficients).hessian_derivative(&direction)
    }

    /// Computes each row's or group's own gradient in the coefficients.
    pub fn scores(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Scores>, Error> {
        self.staged(device, &self.vector("coefficients", &coefficients)?).scores()
    }

    /// The numbers other than zero that multiply a coefficient in the linear, sparse and indexed terms, term by term.
    ///
    /// Each comes with its row, or for a slice with its observation. It is for rowjet-fit.
    #[doc(hidden)]
    pub fn design_entries(&self, coefficient: usize) -> Result<Vec<(u64, f64)>, Error> {
        let mut entries = Vec::new();
        for predictor in &self.predictors {
            let units = predictor.units(0..self.rows);
            for addend in predictor.addends.iter().filter(|addend| addend.coefficients().contains(&coefficient)) {
                match *addend {
                    Addend::Linear { array, first, .. } => {
                        let mut view = self.arrays[array].data.view();
                        view.layout = view.layout.index_axis(1, coefficient - first)?;
                        let column = packed_on_host(&view)?;
                        let number = |unit: usize| f64::from_bits(column.words()[unit % column.len()]);
                        entries.extend(units.clone().map(|unit| (unit as u64, number(unit))));
                    }
                    Addend::Sparse(ref term) => entries.extend(units.clone().flat_map(|unit| {
                        let own = term.items(unit..unit + 1).iter().filter(|it| it.position as usize == coefficient);
                        own.map(move |item| (unit as u64, item.value))
                    })),
                    Addend::Free(_) | Addend::Fixed(_) => {}
                }
            }
        }
        entries.retain(|&(_, value)| value != 0.0);
        Ok(entries)
    }

    /// Whether the fused pass serves derivatives of this order.
    pub(crate) fn is_fused(&self, order: usize) -> bool {
        order < self.fused_orders
    }

    fn staged<'p>(&'p self, device: &'p Device, coefficients: &'p [f64]) -> StagedPass<'p> {
        StagedPass { model: self, device, coefficients }
    }

    fn staged_plan(&self) -> Result<&staged::Plan, Error> {
        self.staged_plan.get_or_init(|| staged::Plan::new(self)).as_ref().map_err(Error::clone)
    }

    fn expect_at_most(&self, what: &'static str, count: usize, limit: usize) -> Result<(), Error> {
        if count > limit {
            return Err(Error::ModelTooWide { kernel: self.program.name, what, count, limit });
        }
        Ok(())
    }

    fn pass<S: Sums>(
        &self,
        device: &Device,
        purpose: Purpose,
        coefficients: Vec<f64>,
        direction: Vec<f64>,
    ) -> Result<Evaluated<S>, Error> {
        let sums = device.run(&Pass::new(self, self.plan(purpose), coefficients, direction)?)?;
        Ok(sums.map(|sums| S::from_entries(&sums, self.coefficients, device.threads())))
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
