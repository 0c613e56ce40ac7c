//! The options of a fit, their checks, and the loop.

use std::ops::ControlFlow;

use rowjet_runtime::Device;
use rowjet_runtime::ndarray::{Array1, ArrayRef1, ArrayView1};

use crate::curvature::{Curvature, NewtonStep};
use crate::objective::{Passes, Point, expect_shape};
use crate::search::{Accept, search};
use crate::verdict::{History, SHORT_STEP};
use crate::{Error, Objective, Progress, Solution, Stop};

/// Each step decomposes a dense Hessian, which at this size takes 2 GiB.
const MOST_COEFFICIENTS: usize = 1 << 14;
/// A step is slow if the slope at its end is still more than this share of that at its start.
const SLOW_SLOPE: f64 = 0.3;
/// After this many slow steps in a row, the line search goes as far as the loss keeps falling.
const MOST_SLOW_STEPS: usize = 3;
/// It does so only while the Newton step is longer than this many standard errors.
const LONG_STEP: f64 = 1.0;

/// The options of a fit. Each has a default, and one solver serves any number of fits.
#[derive(Clone, Debug)]
#[must_use]
pub struct Solver<'a> {
    tolerance: f64,
    max_iterations: usize,
    guess: Option<ArrayView1<'a, f64>>,
    names_rows: bool,
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self { tolerance: 1e-6, max_iterations: 200, guess: None, names_rows: false }
    }
}

impl Solver<'_> {
    /// A solver with the default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// A fit converges when the next step would move no coefficient, and no combination of them, by more than
    /// `tolerance` standard errors. The default is 1e-6. Where rounding error is larger than that, up to 1e-4, it
    /// converges once the steps stop shrinking.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most steps. The default is 200; showing separation takes about 50.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self { max_iterations: iterations, ..self }
    }

    /// Where to start, in place of zero. No row may be refused there.
    pub fn guess(self, guess: &ArrayRef1<f64>) -> Solver<'_> {
        let Solver { tolerance, max_iterations, names_rows, .. } = self;
        Solver { tolerance, max_iterations, guess: Some(guess.view()), names_rows }
    }

    /// Has a model that is not finite at the guess give [`Error::NotFiniteRow`], which names the first such row, in place of
    /// [`Error::NotFinite`].
    pub fn name_rows(self) -> Self {
        Self { names_rows: true, ..self }
    }

    /// Minimises a negative log-likelihood.
    ///
    /// A fit that does not converge is not an error: look at [`Solution::stop`].
    pub fn solve<'o>(&self, device: &Device, objective: impl Into<Objective<'o>>) -> Result<Solution, Error> {
        self.run(device, objective.into(), &mut |_| ControlFlow::Continue(()))
    }

    /// The same, calling `progress` at the guess and after each step. `ControlFlow::Break` cancels the fit.
    pub fn solve_with_progress<'o>(
        &self,
        device: &Device,
        objective: impl Into<Objective<'o>>,
        mut progress: impl FnMut(&Progress<'_>) -> ControlFlow<()>,
    ) -> Result<Solution, Error> {
        self.run(device, objective.into(), &mut progress)
    }

    fn run(
        &self,
        device: &Device,
        objective: Objective<'_>,
        progress: &mut dyn FnMut(&Progress<'_>) -> ControlFlow<()>,
    ) -> Result<Solution, Error> {
        let guess = self.validate(&objective)?;
        let mut history = History::new();
        let mut passes = Passes::new(device, objective);
        let Some(mut point) = passes.at(guess.clone())? else {
            let row = if self.names_rows { passes.first_not_finite(&guess)? } else { None };
            return Err(row.map_or(Error::NotFinite, Error::NotFiniteRow));
        };
        let mut obstacle = None;
        let mut iterations = 0;
        let mut slow_steps = 0;
        let mut covariance = None;
        let stop = loop {
            let Some(curvature) = Curvature::at(&point) else { break Stop::Breakdown };
            let NewtonStep { mut step, distance } = curvature.step();
            let flow = progress(&Progress {
                iterations,
                passes: passes.count,
                coefficients: point.coefficients.view(),
                log_likelihood: -point.value,
                distance,
            });
            match history.judge(&curvature, distance, self.tolerance) {
                Some(stop) => {
                    covariance = (stop == Stop::Converged).then(|| curvature.covariance());
                    break stop;
                }
                None if flow.is_break() => break Stop::Cancelled,
                None if iterations == self.max_iterations => break Stop::IterationLimit,
                None => {}
            }
            let accept = match curvature.negative_curvature_step() {
                // The Newton step has vanished at a saddle point.
                Some(downhill) if distance <= SHORT_STEP => {
                    step = downhill;
                    Accept::Wolfe
                }
                _ if distance <= SHORT_STEP => Accept::Whole,
                _ if distance > LONG_STEP && slow_steps >= MOST_SLOW_STEPS => Accept::Farthest,
                _ => Accept::Wolfe,
            };
            let searched = search(&mut passes, &point, &step, accept)?;
            obstacle = searched.obstacle;
            let Some(next) = searched.point else { break Stop::Breakdown };
            // Both slopes are negative while the loss falls.
            let is_slow = next.gradient.dot(&step) < SLOW_SLOPE * point.gradient.dot(&step);
            slow_steps = if is_slow { slow_steps + 1 } else { 0 };
            point = next;
            iterations += 1;
        };
        let not_finite = match (&stop, obstacle) {
            (Stop::Breakdown | Stop::IterationLimit, Some(obstacle)) => passes.first_not_finite(&obstacle)?,
            _ => None,
        };
        let Point { coefficients, value, placement, .. } = point;
        let passes = passes.count;
        Ok(Solution {
            stop,
            coefficients,
            covariance,
            log_likelihood: -value,
            iterations,
            passes,
            placement,
            not_finite,
        })
    }

    /// Validates the options against the objective, and returns the point to start from.
    fn validate(&self, objective: &Objective<'_>) -> Result<Array1<f64>, Error> {
        if !(self.tolerance >= 0.0 && self.tolerance.is_finite()) {
            return Err(Error::Tolerance { tolerance: self.tolerance });
        }
        if objective.coefficients == 0 {
            return Err(Error::NoCoefficients);
        }
        if objective.coefficients > MOST_COEFFICIENTS {
            return Err(Error::TooManyCoefficients { coefficients: objective.coefficients, limit: MOST_COEFFICIENTS });
        }
        let guess = self.guess.map_or_else(|| Array1::zeros(objective.coefficients), |guess| guess.to_owned());
        expect_shape("the guess", guess.shape(), &[objective.coefficients])?;
        Ok(guess)
    }
}
