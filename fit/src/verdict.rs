//! Telling a minimum from collinearity and separation.
//!
//! The steps become short, counted in standard errors, in all three. At a minimum the standard errors have then settled.
//! Collinear columns make the Hessian singular at every point. Under separation the coefficients keep moving, and their
//! standard errors grow with each step, until rounding makes the Hessian singular. None of this depends on units.

use rowjet_runtime::ndarray::Array1;

use crate::Stop;
use crate::curvature::Curvature;

/// A step this short that is no shorter than the last is made of rounding error.
pub(crate) const SHORT: f64 = 1e-4;
/// A failure is declared only at this distance. One far outlier looks like separation until its weight has died away.
const VANISHING: f64 = 1e-8;
/// A standard error that changes by this factor in a step has not settled. Under separation the factor is about √e.
const GROWTH: f64 = 1.1;
/// How far above the usual rounding error an eigenvalue must be to prove anything. A leaf of equal rows rounds the same
/// way each time, and can lift a zero this far.
const MARGIN: f64 = 8.0;

/// What the points so far have shown.
pub(crate) struct History {
    distance: f64,
    /// The last standard errors, if the Hessian there was positive definite.
    errors: Option<Array1<f64>>,
    /// For how many steps in a row some have grown.
    growing_for: usize,
    /// The least nullity at any point, and the coefficients that were undetermined there.
    least_nullity: (usize, Vec<usize>),
}

impl History {
    pub fn new() -> Self {
        Self { distance: f64::INFINITY, errors: None, growing_for: 0, least_nullity: (usize::MAX, Vec::new()) }
    }

    /// Takes in the next point, with the length of its Newton step, and says whether to stop there.
    pub fn judge(&mut self, curvature: &Curvature, distance: f64, tolerance: f64) -> Option<Stop> {
        let stuck = distance <= SHORT && distance >= 0.9 * self.distance;
        self.distance = distance;
        let nullity = curvature.nullity(MARGIN);
        if nullity <= self.least_nullity.0 {
            self.least_nullity = (nullity, curvature.undetermined(MARGIN));
        }

        let before = self.errors.take();
        if !curvature.is_positive() {
            let stationary = (distance <= VANISHING || stuck) && curvature.escape().is_none();
            return stationary.then(|| self.failure(curvature.undetermined(1.0)));
        }
        let ratios = &*self.errors.insert(curvature.standard_errors()) / &before?;
        let growing: Vec<usize> = (0..ratios.len()).filter(|&i| ratios[i] > GROWTH).collect();
        self.growing_for = if growing.is_empty() { 0 } else { self.growing_for + 1 };
        if ratios.iter().all(|ratio| (1.0 / GROWTH..=GROWTH).contains(ratio)) {
            let verdict = || if nullity == 0 { Stop::Converged } else { self.failure(curvature.undetermined(MARGIN)) };
            return (distance <= tolerance || stuck).then(verdict);
        }
        // Rounding in the other coefficients can keep the distance from vanishing.
        let endless = (self.growing_for >= 4 && distance <= VANISHING) || (self.growing_for >= 60 && distance <= SHORT);
        endless.then(|| self.failure(growing))
    }

    /// Why these coefficients have no finite standard errors.
    fn failure(&self, coefficients: Vec<usize>) -> Stop {
        match &self.least_nullity {
            (0, _) => Stop::Separation { coefficients },
            (_, always) => Stop::Collinear { coefficients: always.clone() },
        }
    }
}
