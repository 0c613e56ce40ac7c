//! What a fit returns, and what follows from it.

use std::sync::Arc;

use rowjet_runtime::model::{NotFiniteRow, Scores};
use rowjet_runtime::ndarray::{Array1, Array2, ArrayRef1};
use rowjet_runtime::{Device, Placement, with_standard_floats};

use crate::algebra::{product, symmetrised};
use crate::curvature::Curvature;
use crate::error::expect_shape;
use crate::passes::Passes;
use crate::plan::Plan;
use crate::symmetric::Sparse;
use crate::{Error, Method, Objective, Stop, Symmetric, iterative};

/// The result of a fit. It is an estimate only if it [converged](Self::converged).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// Why it stopped.
    pub stop: Stop,
    /// The last point reached.
    pub coefficients: Array1<f64>,
    /// The inverse of the Hessian there, if the fit converged and its method is [`Dense`](Method::Dense).
    pub covariance: Option<Array2<f64>>,
    /// Minus the loss there, without the penalties.
    pub log_likelihood: f64,
    /// The sum of the penalties there.
    pub penalty: f64,
    /// The Hessian there of the loss and the penalties, if the method forms it.
    pub hessian: Option<Symmetric>,
    /// The logarithm of its determinant, if the fit converged.
    pub log_determinant: Option<f64>,
    /// The [names](crate::Solver::names) of the coefficients, or none.
    pub names: Vec<String>,
    /// The method that was used. It is never [`Auto`](Method::Auto).
    pub method: Method,
    /// The steps taken.
    pub iterations: usize,
    /// The passes over the data, with Hessian-vector products and the passes at points that were turned down.
    pub passes: usize,
    /// Where the pass at the last point ran, unless the objective is a function.
    pub placement: Option<Placement>,
    /// After a [`Breakdown`](Stop::Breakdown) or at the [`IterationLimit`](Stop::IterationLimit), if the last step of a
    /// model's fit was held back by a loss or a derivative that is not finite: the first row that has one there.
    pub not_finite: Option<NotFiniteRow>,
    /// What stands for the covariance of a sparse fit.
    pub(crate) factor: Option<Arc<Curvature>>,
    /// An estimate of the Hessian's diagonal, if the method does not form it.
    pub(crate) diagonal: Option<Array1<f64>>,
    /// The Hessian of the penalties.
    pub(crate) penalty_matrix: Arc<Sparse>,
}

impl Solution {
    /// Whether it reached a minimum.
    pub fn converged(&self) -> bool {
        self.stop == Stop::Converged
    }

    /// Why it stopped, as a sentence that names the coefficients and gives a remedy.
    pub fn explanation(&self) -> String {
        let is_unused = |coefficient| self.hessian.as_ref().is_some_and(|it| it.get(coefficient, coefficient) == 0.0);
        let explanation = self.stop.explanation(&self.names, is_unused);
        match &self.not_finite {
            Some(row) => format!("{explanation}; a step further, {row}"),
            None => explanation,
        }
    }

    /// The square roots of the covariance's diagonal, if the fit converged and its method forms the Hessian.
    ///
    /// For a sparse fit each call costs about two factorisations, and forms no dense matrix.
    pub fn standard_errors(&self) -> Option<Array1<f64>> {
        match &self.covariance {
            Some(covariance) => Some(covariance.diag().mapv(f64::sqrt)),
            None => self.factor.as_ref().map(|factor| factor.standard_errors()),
        }
    }

    /// The standard errors of some coefficients, after a fit by any method. `objective` is the one that was fitted.
    ///
    /// Each takes a solve by conjugate gradients, at about the cost of the fit. An objective that has no Hessian-vector
    /// products gives them by differences of its gradient.
    pub fn standard_errors_by_products<'o>(
        &self,
        device: &Device,
        objective: impl Into<Objective<'o>>,
        coefficients: impl IntoIterator<Item = usize>,
    ) -> Result<Array1<f64>, Error> {
        let objective = objective.into();
        expect_shape("the objective's gradient", &[objective.coefficients], self.coefficients.shape())?;
        let diagonal = self.hessian.as_ref().map(Symmetric::diagonal).or_else(|| self.diagonal.clone());
        let diagonal = diagonal.filter(|_| self.converged()).ok_or(Error::NoCovariance)?;
        let mut passes = Passes::new(device, objective, Plan::Gradients, self.penalty_matrix.clone());
        let point = with_standard_floats(|| passes.at(self.coefficients.clone()))?.ok_or(Error::NotFinite)?;
        let error = |coefficient| {
            self.expect_coefficient(coefficient)?;
            let variance = with_standard_floats(|| iterative::variance(&mut passes, &point, &diagonal, coefficient))?;
            variance.map(f64::sqrt).ok_or(Error::NoVariance { coefficient })
        };
        coefficients.into_iter().map(error).collect()
    }

    /// The covariance times a vector, for a dense fit or a sparse one. So the variance of c·β is c·`covariance_times(c)`.
    pub fn covariance_times(&self, vector: &ArrayRef1<f64>) -> Result<Array1<f64>, Error> {
        expect_shape("the vector", vector.shape(), self.coefficients.shape())?;
        match &self.covariance {
            Some(covariance) => Ok(covariance.dot(vector)),
            None => self.factor.as_ref().map(|factor| factor.covariance_times(vector)).ok_or(Error::NoCovariance),
        }
    }

    /// The effective degrees of freedom, tr(H⁻¹(H − S)), where S is the penalties' part of the Hessian H. It exists when the
    /// standard errors do.
    pub fn degrees_of_freedom(&self) -> Option<f64> {
        let taken = match &self.covariance {
            Some(covariance) => self.penalty_matrix.total(|entry| entry.value * covariance[[entry.row, entry.column]]),
            None => self.factor.as_ref()?.trace_with(&self.penalty_matrix)?,
        };
        Some(self.coefficients.len() as f64 - taken)
    }

    /// The sandwich H⁻¹(Σ ssᵀ)H⁻¹ of a dense fit, over the rows s of the model's scores at these coefficients.
    ///
    /// For clustered errors, pass [`Scores::clustered`]. No correction is made for a small sample. A sparse fit has only
    /// [`robust_standard_errors`](Self::robust_standard_errors).
    pub fn robust_covariance(&self, scores: &Scores) -> Result<Array2<f64>, Error> {
        expect_shape("a score", &[scores.coefficients], self.coefficients.shape())?;
        let bread = self.covariance.as_ref().ok_or(Error::NoCovariance)?;
        Ok(symmetrised(&product(&product(bread, &scores.outer_products()?), bread)))
    }

    /// The standard errors that the sandwich gives some coefficients, of a dense fit or a sparse one. Each takes one solve
    /// and one pass over the scores.
    pub fn robust_standard_errors(
        &self,
        scores: &Scores,
        coefficients: impl IntoIterator<Item = usize>,
    ) -> Result<Array1<f64>, Error> {
        let size = self.coefficients.len();
        expect_shape("a score", &[scores.coefficients], &[size])?;
        let error = |coefficient| {
            self.expect_coefficient(coefficient)?;
            let axis = Array1::from_shape_fn(size, |i| f64::from(i == coefficient));
            let influences = scores.dot(&self.covariance_times(&axis)?.to_vec())?;
            Ok(influences.dot(&influences).sqrt())
        };
        coefficients.into_iter().map(error).collect()
    }

    fn expect_coefficient(&self, coefficient: usize) -> Result<(), Error> {
        let coefficients = self.coefficients.len();
        if coefficient < coefficients { Ok(()) } else { Err(Error::NoSuchCoefficient { coefficient, coefficients }) }
    }
}
