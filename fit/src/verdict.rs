//! Telling a minimum from collinearity and separation.
//!
//! The steps become short, counted in standard errors, in all three. At a minimum the standard errors have then
//! settled. Collinear columns make the Hessian singular at every point. Under separation the coefficients keep moving,
//! and their standard errors grow with each step, until rounding makes the Hessian singular. None of this depends on
//! units.

use rowjet_runtime::ndarray::Array1;

use crate::Stop;
use crate::curvature::Curvature;

/// A step of at most this many standard errors is short. If it has also stopped shrinking, it is only rounding error.
pub(crate) const SHORT_STEP: f64 = 1e-4;
/// A step has stopped shrinking if it is at least this share of the one before.
const STALLED: f64 = 0.9;
/// A failure is declared only once the step is this short. One far outlier looks like separation until its weight has
/// died away.
const VANISHING_STEP: f64 = 1e-8;
/// A standard error that changes by this factor in a step has not settled. Under separation the factor is about √e.
const GROWTH: f64 = 1.1;
/// The steps in a row for which standard errors must grow to show separation, once the step has vanished.
const GROWING_STEPS_IF_VANISHED: usize = 4;
/// The same if the step is only short. Rounding in the other coefficients can keep it from vanishing.
const GROWING_STEPS_IF_SHORT: usize = 60;
/// How many times the usual rounding error an eigenvalue must be to count as not zero. When many rows are equal, their
/// sum rounds the same way at each addition, which can lift a zero this far.
const MARGIN: f64 = 8.0;

/// What the points so far have shown.
pub(crate) struct History {
    /// The length of the last Newton step, in standard errors.
    distance: f64,
    /// The last standard errors, if the Hessian there was positive definite.
    standard_errors: Option<Array1<f64>>,
    /// For how many steps in a row some standard errors have grown.
    growing_steps: usize,
    /// The fewest zero eigenvalues that the Hessian has had at any point.
    least_nullity: usize,
    /// The coefficients that were undetermined at that point.
    always_undetermined: Vec<usize>,
}

impl History {
    pub fn new() -> Self {
        Self {
            distance: f64::INFINITY,
            standard_errors: None,
            growing_steps: 0,
            least_nullity: usize::MAX,
            always_undetermined: Vec::new(),
        }
    }

    /// Takes in the next point, with the length of its Newton step, and says whether to stop there.
    pub fn judge(&mut self, curvature: &Curvature, distance: f64, tolerance: f64) -> Option<Stop> {
        let stalled = distance <= SHORT_STEP && distance >= STALLED * self.distance;
        self.distance = distance;
        let nullity = curvature.nullity(MARGIN);
        if nullity <= self.least_nullity {
            self.least_nullity = nullity;
            self.always_undetermined = curvature.undetermined(MARGIN);
        }

        let errors_before = self.standard_errors.take();
        if !curvature.is_positive() {
            let stationary = (distance <= VANISHING_STEP || stalled) && curvature.negative_curvature_step().is_none();
            return stationary.then(|| self.failure(curvature.undetermined(1.0)));
        }
        let errors_now = self.standard_errors.insert(curvature.standard_errors());
        // One point alone cannot show whether the standard errors have settled.
        let ratios = &*errors_now / &errors_before?;
        let growing: Vec<usize> = (0..ratios.len()).filter(|&i| ratios[i] > GROWTH).collect();
        self.growing_steps = if growing.is_empty() { 0 } else { self.growing_steps + 1 };
        let settled = ratios.iter().all(|ratio| (1.0 / GROWTH..=GROWTH).contains(ratio));
        if settled {
            let verdict = || if nullity == 0 { Stop::Converged } else { self.failure(curvature.undetermined(MARGIN)) };
            return (distance <= tolerance || stalled).then(verdict);
        }
        let diverging = (self.growing_steps >= GROWING_STEPS_IF_VANISHED && distance <= VANISHING_STEP)
            || (self.growing_steps >= GROWING_STEPS_IF_SHORT && distance <= SHORT_STEP);
        diverging.then(|| self.failure(growing))
    }

    /// Why these coefficients have no finite standard errors. The columns are independent if the Hessian ever had full
    /// rank.
    fn failure(&self, coefficients: Vec<usize>) -> Stop {
        match self.least_nullity {
            0 => Stop::Separation { coefficients },
            _ => Stop::Collinear { coefficients: self.always_undetermined.clone() },
        }
    }
}
