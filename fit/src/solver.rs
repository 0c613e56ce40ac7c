//! The options of a fit, their checks, and the loop.

use std::ops::ControlFlow;

use rowjet_runtime::Device;
use rowjet_runtime::ndarray::{Array1, ArrayRef1, ArrayView1};

use crate::curvature::Curvature;
use crate::objective::{Passes, Point, expect_shape};
use crate::search::{Reach, search};
use crate::verdict::{History, SHORT};
use crate::{Error, Objective, Progress, Solution, Stop};

/// Each step decomposes a dense Hessian, which at this size takes 2 GiB.
const MOST_COEFFICIENTS: usize = 1 << 14;

/// The options of a fit. Each has a default, and one solver serves any number of fits.
#[derive(Clone, Debug)]
#[must_use]
pub struct Solver<'a> {
    tolerance: f64,
    max_iterations: usize,
    guess: Option<ArrayView1<'a, f64>>,
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self { tolerance: 1e-6, max_iterations: 200, guess: None }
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
        Solver { tolerance: self.tolerance, max_iterations: self.max_iterations, guess: Some(guess.view()) }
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
        let guess = self.check(&objective)?;
        let (mut history, mut passes) = (History::new(), Passes::new(device, objective));
        let mut point = passes.at(guess)?.ok_or(Error::NotFinite)?;
        let (mut iterations, mut slow_steps, mut covariance) = (0, 0, None);
        let stop = loop {
            let Some(curvature) = Curvature::at(&point) else { break Stop::Breakdown };
            let (step, distance) = curvature.step();
            let (coefficients, log_likelihood) = (point.coefficients.view(), -point.value);
            let flow = progress(&Progress { iterations, passes: passes.count, coefficients, log_likelihood, distance });
            match history.judge(&curvature, distance, self.tolerance) {
                Some(stop) => {
                    covariance = (stop == Stop::Converged).then(|| curvature.covariance());
                    break stop;
                }
                None if flow.is_break() => break Stop::Cancelled,
                None if iterations == self.max_iterations => break Stop::IterationLimit,
                None => {}
            }
            let (step, reach) = match curvature.escape() {
                Some(escape) if distance <= SHORT => (escape, Reach::Enough),
                _ if distance <= SHORT => (step, Reach::Whole),
                _ if distance > 1.0 && slow_steps >= 3 => (step, Reach::Farthest),
                _ => (step, Reach::Enough),
            };
            let Some(next) = search(&mut passes, &point, &step, reach)? else { break Stop::Breakdown };
            slow_steps = if next.gradient.dot(&step) < 0.3 * point.gradient.dot(&step) { slow_steps + 1 } else { 0 };
            (point, iterations) = (next, iterations + 1);
        };
        let Point { coefficients, value, placement, .. } = point;
        let passes = passes.count;
        Ok(Solution { stop, coefficients, covariance, log_likelihood: -value, iterations, passes, placement })
    }

    /// The first point, if it and the tolerance are fit for the objective.
    fn check(&self, objective: &Objective<'_>) -> Result<Array1<f64>, Error> {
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
