//! Telling a minimum from collinearity and separation.
//!
//! The steps become short, counted in standard errors, in all three. At a minimum the standard errors have then
//! settled. Collinear columns make the Hessian singular at every point. Under separation the coefficients keep moving,
//! and their standard errors grow with each step, until rounding makes the Hessian singular. None of this depends on
//! units.

use rowjet_runtime::ndarray::Array1;

use super::probes::Fault;
use crate::Stop;
use crate::course::SHORT_STEP;
use crate::curvature::{Curvature, Strength};

/// A step has stopped shrinking if it is at least this share of the one before.
const STALLED: f64 = 0.9;
/// A step this short has ended, whatever the one before it was.
const VANISHING_STEP: f64 = 1e-8;
/// A standard error that changes by this factor in a step has not settled. Under separation the factor is about √e.
const GROWTH: f64 = 1.1;
/// The same for the logarithm of the determinant, which also sees a direction that larger standard errors hide.
const DETERMINANT_CHANGE: f64 = 0.2;
/// The steps in a row for which standard errors must grow to suggest separation.
const GROWING_STEPS: usize = 4;
/// After this many they show it, although rounding in the other coefficients may keep the step from vanishing.
const MOST_GROWING_STEPS: usize = 60;
/// An ill-conditioned fit is lost in rounding error once this many steps, of at most `NEARLY_THERE` standard errors, have
/// been no shorter than half of an earlier one.
const MOST_IDLE_STEPS: usize = 15;
const NEARLY_THERE: f64 = 0.1;

/// What the latest point suggests.
pub(super) enum Finding {
    /// The fit should go on.
    Nothing,
    /// The steps have ended, and every direction has a curvature. The weak ones are still to be probed.
    Stationary { is_settled: bool },
    /// The steps have ended, and some direction has none.
    Singular,
    /// The steps wander, and the Hessian has had weak directions all along.
    Lost,
    /// The steps are short, and the standard errors of these coefficients keep growing.
    Diverging { coefficients: Vec<usize>, has_ended: bool },
}

/// What the points so far have shown.
pub(super) struct History {
    /// The length of the last Newton step, in standard errors.
    distance: f64,
    /// The size of the last Hessian's inverse, if it was positive definite.
    spread: Option<Spread>,
    /// For how many steps in a row some standard errors have grown.
    growing_steps: usize,
    /// The length of the last step that was under half of the one kept before it, and how many have been idle since.
    least_distance: f64,
    idle_steps: usize,
    was_well_conditioned: bool,
    /// The fewest directions without curvature that any point has had.
    least_nullity: usize,
    /// The coefficients that were undetermined at that point.
    always_undetermined: Vec<usize>,
}

struct Spread {
    log_determinant: f64,
    /// Those of a sparse Hessian are dear, and are found only once it has begun to lose its curvature.
    standard_errors: Option<Array1<f64>>,
}

impl History {
    pub fn new() -> Self {
        Self {
            distance: f64::INFINITY,
            spread: None,
            growing_steps: 0,
            least_distance: f64::INFINITY,
            idle_steps: 0,
            was_well_conditioned: false,
            least_nullity: usize::MAX,
            always_undetermined: Vec::new(),
        }
    }

    /// Makes the next point the first of a new run of steps.
    pub fn forget_steps(&mut self) {
        self.distance = f64::INFINITY;
        self.spread = None;
        self.growing_steps = 0;
        self.least_distance = f64::INFINITY;
    }

    /// Takes in the next point, with the length of its Newton step.
    pub fn judge(&mut self, curvature: &Curvature, distance: f64, tolerance: f64) -> Finding {
        let stalled = distance <= SHORT_STEP && distance >= STALLED * self.distance;
        let has_ended = distance <= VANISHING_STEP || stalled;
        self.distance = distance;
        self.was_well_conditioned |= curvature.is_well_conditioned();
        let nullity = curvature.nullity();
        if nullity > 0 && (nullity < self.least_nullity || nullity == self.least_nullity && curvature.is_dense()) {
            self.always_undetermined = curvature.undetermined(|_, direction| direction.strength == Strength::Null);
        }
        self.least_nullity = self.least_nullity.min(nullity);

        if distance < 0.5 * self.least_distance {
            self.least_distance = distance;
            self.idle_steps = 0;
        } else if distance <= NEARLY_THERE && !self.was_well_conditioned {
            self.idle_steps += 1;
        }
        if self.idle_steps > MOST_IDLE_STEPS {
            return if self.least_nullity > 0 { Finding::Singular } else { Finding::Lost };
        }

        let before = self.spread.take();
        if !curvature.is_positive() {
            return match has_ended && curvature.negative_curvature_step().is_none() {
                true if curvature.is_resolved() => Finding::Stationary { is_settled: false },
                true => Finding::Singular,
                false => Finding::Nothing,
            };
        }
        let log_determinant = curvature.log_determinant();
        let fall = before.as_ref().map(|before| before.log_determinant - log_determinant);
        let is_losing_curvature = distance <= SHORT_STEP && fall.is_some_and(|fall| fall > DETERMINANT_CHANGE);
        let standard_errors = (curvature.is_dense() || is_losing_curvature).then(|| curvature.standard_errors());
        let errors_before = before.and_then(|before| before.standard_errors);
        let ratios = standard_errors.as_ref().zip(errors_before).map(|(now, before)| now / before).unwrap_or_default();
        self.spread = Some(Spread { log_determinant, standard_errors });

        let growing: Vec<usize> = (0..ratios.len()).filter(|&i| ratios[i] > GROWTH).collect();
        self.growing_steps = if growing.is_empty() { 0 } else { self.growing_steps + 1 };
        // One point alone cannot show whether the standard errors have settled.
        let is_settled = fall.is_some_and(|fall| fall.abs() <= DETERMINANT_CHANGE)
            && ratios.iter().all(|ratio| (1.0 / GROWTH..=GROWTH).contains(ratio));
        if is_settled && (distance <= tolerance || stalled) {
            Finding::Stationary { is_settled }
        } else if self.growing_steps >= GROWING_STEPS && distance <= SHORT_STEP {
            let has_ended = distance <= VANISHING_STEP || self.growing_steps >= MOST_GROWING_STEPS;
            Finding::Diverging { coefficients: growing, has_ended }
        } else if stalled {
            Finding::Stationary { is_settled: false }
        } else {
            Finding::Nothing
        }
    }

    /// Why a point is singular. The columns are independent if the Hessian ever had full rank.
    pub fn failure(&self, curvature: &Curvature) -> Stop {
        if self.least_nullity > 0 {
            return Stop::Collinear { coefficients: self.always_undetermined.clone() };
        }
        let coefficients = curvature.undetermined(|_, direction| !direction.is_resolved());
        match self.was_well_conditioned {
            true => Stop::Separation { coefficients },
            false => Stop::IllConditioned { coefficients, extreme: None },
        }
    }

    /// Why the loss lacks the curvature that the Hessian gave it.
    pub fn failure_of_probe(&self, Fault { coefficients, is_level }: Fault) -> Stop {
        match (self.was_well_conditioned, is_level) {
            (true, _) => Stop::Separation { coefficients },
            (false, true) => Stop::Collinear { coefficients },
            (false, false) => Stop::IllConditioned { coefficients, extreme: None },
        }
    }

    /// Why no step lowers the loss.
    pub fn breakdown(&self, curvature: &Curvature, is_barred: bool) -> Stop {
        match self.was_well_conditioned || is_barred || self.least_nullity > 0 {
            true => Stop::Breakdown,
            false => ill_conditioned(curvature),
        }
    }
}

/// Blames all the weak directions.
pub(super) fn ill_conditioned(curvature: &Curvature) -> Stop {
    Stop::IllConditioned { coefficients: curvature.undetermined(|_, _| true), extreme: None }
}
