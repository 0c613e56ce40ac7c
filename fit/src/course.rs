//! What every method does between its steps: counting them, reporting progress, and stopping when told to.

use std::ops::ControlFlow;

use rowjet_runtime::ndarray::{Array1, ArrayView1};

use crate::curvature::Curvature;
use crate::passes::{Passes, Point};
use crate::search::{Accept, search};
use crate::{Error, Stop};

/// A step of at most this many standard errors is short. If it has also stopped shrinking, it is only rounding error.
pub(crate) const SHORT_STEP: f64 = 1e-4;

/// A point that a fit has reached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The steps taken: 0 at the guess.
    pub iterations: usize,
    /// The passes over the data so far.
    pub passes: usize,
    /// The point.
    pub coefficients: ArrayView1<'a, f64>,
    /// Minus the loss there, without the penalties.
    pub log_likelihood: f64,
    /// The sum of the penalties there.
    pub penalty: f64,
    /// The length of the next Newton step in standard errors, √(gᵀH⁻¹g), which the tolerance bounds. A method that forms no
    /// Hessian estimates it.
    pub distance: f64,
}

pub(crate) struct Course<'p> {
    pub tolerance: f64,
    max_iterations: usize,
    progress: &'p mut dyn FnMut(&Progress<'_>) -> ControlFlow<()>,
    pub iterations: usize,
    /// Where the last step would have led, if it was held back because there is no point there.
    pub obstacle: Option<Array1<f64>>,
}

/// How a method ended.
pub(crate) struct Ending {
    pub stop: Stop,
    pub point: Point,
    /// The factored Hessian, if the fit converged with one.
    pub curvature: Option<Curvature>,
    /// An estimate of its diagonal, if the method does not form it.
    pub diagonal: Option<Array1<f64>>,
}

impl<'p> Course<'p> {
    pub fn new(
        tolerance: f64,
        max_iterations: usize,
        progress: &'p mut dyn FnMut(&Progress<'_>) -> ControlFlow<()>,
    ) -> Self {
        Self { tolerance, max_iterations, progress, iterations: 0, obstacle: None }
    }

    /// Reports a point, and says why no step may follow it, if none may.
    pub fn report(&mut self, passes: &Passes<'_, '_>, point: &Point, distance: f64) -> Option<Stop> {
        let flow = (self.progress)(&Progress {
            iterations: self.iterations,
            passes: passes.count,
            coefficients: point.coefficients.view(),
            log_likelihood: point.log_likelihood,
            penalty: point.penalty,
            distance,
        });
        match flow {
            ControlFlow::Break(()) => Some(Stop::Cancelled),
            ControlFlow::Continue(()) => (self.iterations >= self.max_iterations).then_some(Stop::IterationLimit),
        }
    }

    /// Takes a step, unless no multiple of it gives a better point.
    pub fn advance(
        &mut self,
        passes: &mut Passes<'_, '_>,
        point: &Point,
        step: &Array1<f64>,
        accept: Accept,
    ) -> Result<Option<Point>, Error> {
        let searched = search(passes, point, step, accept)?;
        self.obstacle = searched.obstacle;
        self.iterations += usize::from(searched.point.is_some());
        Ok(searched.point)
    }
}
