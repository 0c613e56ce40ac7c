//! A regression on a penalised spline, whose smoothing parameter λ is chosen by REML.
//!
//! With the penalty ½λβᵀSβ, the fit β at each λ and the Hessian H there, Laplace's approximation to the criterion is
//!
//! ```text
//! (loss + penalty)/φ + ½·ln det H − ½·rank(S)·ln λ
//! ```
//!
//! where φ is 1, or the variance of a normal response. H moves with β, so the criterion's slope has third derivatives.

mod basis;
mod command;

use std::error::Error;

use rowjet_fit::{Penalty, Solution, Solver};
use rowjet_runtime::ndarray::{Array1, Array2, ArrayRef1, Axis};
use rowjet_runtime::{Binding, Device, Model};

use crate::programs::{gaussian, logit, poisson};
pub use basis::Basis;
pub use command::{Arguments, run};

/// The step in ln λ by which the criterion's minimum is bracketed.
const STRIDE: f64 = 1.0;
/// The search ends this far from its start. The curve is then a straight line, or has no penalty to speak of.
const MOST_STRIDES: usize = 20;
/// How closely ln λ is found.
const TOLERANCE: f64 = 1e-7;

/// The distribution of a response.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Family {
    /// Any number.
    Gaussian,
    /// 0 or 1.
    Logit,
    /// A count.
    Poisson,
}

/// The fit at one smoothing parameter.
#[derive(Debug)]
pub struct Smooth {
    /// It has converged. Its covariance is still to be multiplied by `dispersion`.
    pub solution: Solution,
    /// ln λ.
    pub log_lambda: f64,
    /// φ.
    pub dispersion: f64,
    /// The criterion's derivative by ln λ.
    pub slope: f64,
}

/// A response and its basis.
pub struct Regression<'a> {
    family: Family,
    model: Model<'a>,
    roughness: Array2<f64>,
}

impl<'a> Regression<'a> {
    /// The response `y` as a function of `x`, which is within the bounds of the basis.
    pub fn new(
        family: Family,
        basis: Basis,
        x: &ArrayRef1<f64>,
        y: &'a Array1<f64>,
    ) -> Result<Self, rowjet_runtime::Error> {
        let eta = Binding::linear(basis.design(x), 0);
        let model = match family {
            Family::Gaussian => gaussian::Bindings { eta, y }.model(),
            Family::Logit => logit::Bindings { eta, y }.model(),
            Family::Poisson => poisson::Bindings { eta, y }.model(),
        }?;
        Ok(Self { family, model, roughness: basis.roughness() })
    }

    /// Goes downhill until the criterion's slope changes sign, and then bisects.
    pub fn fit(&self, device: &Device) -> Result<Smooth, Box<dyn Error>> {
        let size = self.roughness.nrows();
        let rows_for_a_function = self.model.rows() as f64 / size as f64;
        let mut near = self.fit_at(device, rows_for_a_function.ln(), &Array1::zeros(size))?;
        let mut stride = -STRIDE * near.slope.signum();
        let mut is_bracketed = false;
        let mut strides = 0;
        while stride.abs() > TOLERANCE && (is_bracketed || strides < MOST_STRIDES) {
            let next = self.fit_at(device, near.log_lambda + stride, &near.solution.coefficients)?;
            if next.slope * stride < 0.0 {
                near = next;
            } else {
                is_bracketed = true;
            }
            if is_bracketed {
                stride /= 2.0;
            }
            strides += 1;
        }
        Ok(near)
    }

    fn fit_at(&self, device: &Device, log_lambda: f64, guess: &Array1<f64>) -> Result<Smooth, Box<dyn Error>> {
        let Self { family, model, roughness } = self;
        let lambda = log_lambda.exp();
        let penalty = Penalty::dense(roughness, 0)?.weight(lambda);
        let solution = Solver::new().tolerance(1e-9).guess(guess).penalty(penalty).solve(device, model)?;
        let covariance = solution.covariance.as_ref().ok_or_else(|| solution.explanation())?;

        let beta = &solution.coefficients;
        let beta_by_log_lambda = -lambda * solution.covariance_times(&roughness.dot(beta))?;
        let through_beta = model.hessian_derivative(device, beta, &beta_by_log_lambda)?.into_inner().derivative;
        let hessian_by_log_lambda = lambda * roughness + through_beta;

        // A sum of squares keeps the digits that βᵀSβ loses when the curve is nearly straight.
        let penalty = 0.5 * lambda * beta.diff(2, Axis(0)).pow2().sum();
        let dispersion = match family {
            Family::Gaussian => 2.0 * (penalty - solution.log_likelihood) / (model.rows() - Basis::UNPENALISED) as f64,
            Family::Logit | Family::Poisson => 1.0,
        };
        let rank = (roughness.nrows() - Basis::UNPENALISED) as f64;
        let slope = penalty / dispersion + 0.5 * ((covariance * &hessian_by_log_lambda).sum() - rank);
        Ok(Smooth { solution, log_lambda, dispersion, slope })
    }
}
