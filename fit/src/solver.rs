//! The options of a fit, their checks, and its start and end.

use std::ops::ControlFlow;
use std::sync::Arc;

use rowjet_runtime::ndarray::{Array1, ArrayRef1, ArrayView1};
use rowjet_runtime::{Device, with_standard_floats};

use crate::course::{Course, Ending};
use crate::error::expect_shape;
use crate::passes::{Passes, Point};
use crate::plan::Plan;
use crate::{Error, Method, Objective, Penalty, Progress, Solution, Stop, iterative, newton, penalty, rows};

const MOST_NEWTON_STEPS: usize = 200;
const MOST_GRADIENT_STEPS: usize = 5000;

/// The options of a fit. Each has a default, and one solver serves any number of fits.
#[derive(Clone, Debug)]
#[must_use]
pub struct Solver<'a> {
    tolerance: f64,
    max_iterations: Option<usize>,
    guess: Option<ArrayView1<'a, f64>>,
    names_rows: bool,
    method: Method,
    penalties: Vec<Penalty>,
    names: Option<Vec<String>>,
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self {
            tolerance: 1e-6,
            max_iterations: None,
            guess: None,
            names_rows: false,
            method: Method::Auto,
            penalties: Vec::new(),
            names: None,
        }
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

    /// The most steps. The default is 200, or 5,000 from gradients alone. Showing separation takes about 50.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    /// Where to start, in place of zero. No row may be refused there.
    pub fn guess(self, guess: &ArrayRef1<f64>) -> Solver<'_> {
        let Solver { tolerance, max_iterations, guess: _, names_rows, method, penalties, names } = self;
        Solver { tolerance, max_iterations, guess: Some(guess.view()), names_rows, method, penalties, names }
    }

    /// How to find each step. By default the objective decides.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Adds a penalty to the loss. There may be any number, and their coefficients may overlap.
    pub fn penalty(mut self, penalty: Penalty) -> Self {
        self.penalties.push(penalty);
        self
    }

    /// A name for each coefficient, which the solution keeps and uses in its [explanation](Solution::explanation).
    pub fn names(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { names: Some(names.into_iter().map(Into::into).collect()), ..self }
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
        self.solve_with_progress(device, objective, |_| ControlFlow::Continue(()))
    }

    /// The same, calling `progress` at the guess and after each step. `ControlFlow::Break` cancels the fit.
    pub fn solve_with_progress<'o>(
        &self,
        device: &Device,
        objective: impl Into<Objective<'o>>,
        mut progress: impl FnMut(&Progress<'_>) -> ControlFlow<()>,
    ) -> Result<Solution, Error> {
        let mut objective = Some(objective.into());
        with_standard_floats(|| self.run(device, objective.take().expect("it is called once"), &mut progress))
    }

    fn run(
        &self,
        device: &Device,
        objective: Objective<'_>,
        progress: &mut dyn FnMut(&Progress<'_>) -> ControlFlow<()>,
    ) -> Result<Solution, Error> {
        let size = objective.coefficients;
        self.validate(size)?;
        Plan::check_size(self.method, &objective)?;
        let penalty = penalty::total(&self.penalties, size)?;
        let plan = Plan::new(self.method, &objective, &penalty)?;
        let method = plan.method();
        let models = objective.models();
        let mut passes = Passes::new(device, objective, plan, Arc::new(penalty));
        let guess = self.guess.map_or_else(|| Array1::zeros(size), |guess| guess.to_owned());
        let Some(start) = passes.at(guess.clone())? else {
            let row = if self.names_rows { rows::first_not_finite(models, device, &guess)? } else { None };
            return Err(row.map_or(Error::NotFinite, Error::NotFiniteRow));
        };

        let default_steps = if method == Method::Gradients { MOST_GRADIENT_STEPS } else { MOST_NEWTON_STEPS };
        let mut course = Course::new(self.tolerance, self.max_iterations.unwrap_or(default_steps), progress);
        let Ending { stop, point, curvature, diagonal } = match method {
            Method::Products | Method::Gradients => iterative::minimise(&mut passes, start, &mut course)?,
            _ => newton::minimise(&mut passes, start, &mut course)?,
        };

        let not_finite = match (&stop, &course.obstacle) {
            (Stop::Breakdown | Stop::IterationLimit, Some(obstacle)) => {
                rows::first_not_finite(models, device, obstacle)?
            }
            _ => None,
        };
        let stop =
            if not_finite.is_some() { stop } else { rows::blame_extreme_entry(models, stop, curvature.as_ref())? };
        let curvature = curvature.filter(|_| stop == Stop::Converged);
        let Point { coefficients, log_likelihood, penalty, hessian, placement, .. } = point;
        Ok(Solution {
            stop,
            coefficients,
            covariance: curvature.as_ref().and_then(|curvature| curvature.covariance()),
            log_likelihood,
            penalty,
            hessian,
            log_determinant: curvature.as_ref().map(|curvature| curvature.log_determinant()),
            names: self.names.clone().unwrap_or_default(),
            method,
            iterations: course.iterations,
            passes: passes.count,
            placement,
            not_finite,
            factor: curvature.filter(|curvature| !curvature.is_dense()).map(Arc::new),
            diagonal,
            penalty_matrix: passes.penalty,
        })
    }

    /// Validates the options against the number of coefficients.
    fn validate(&self, coefficients: usize) -> Result<(), Error> {
        if !(self.tolerance >= 0.0 && self.tolerance.is_finite()) {
            return Err(Error::Tolerance { tolerance: self.tolerance });
        }
        if coefficients == 0 {
            return Err(Error::NoCoefficients);
        }
        if let Some(guess) = self.guess {
            expect_shape("the guess", guess.shape(), &[coefficients])?;
        }
        if let Some(names) = &self.names {
            expect_shape("the list of names", &[names.len()], &[coefficients])?;
        }
        Ok(())
    }
}
