//! Fits that form no Hessian: truncated Newton steps from its products, and quasi-Newton steps from gradients alone.

mod conjugate;
mod diagonal;
mod secants;
mod verdict;

use rowjet_runtime::ndarray::Array1;

use crate::course::{Course, Ending, SHORT_STEP};
use crate::passes::{Passes, Point};
use crate::plan::Plan;
use crate::search::Accept;
use crate::{Error, Stop};
pub(crate) use conjugate::variance;
use diagonal::Diagonal;
use secants::Secants;

/// A short step is rounding error once this many in a row have been no shorter than an earlier one.
const MOST_STALLED_STEPS: usize = 20;
/// A step is multiplied by this until it is within a standard error, at most so many times.
const SHRINKAGE: f64 = 1e-3;
const MOST_PROBES: usize = 20;

pub(crate) fn minimise(
    passes: &mut Passes<'_, '_>,
    mut point: Point,
    course: &mut Course<'_>,
) -> Result<Ending, Error> {
    let mut diagonal = Diagonal::guess(&point);
    let mut secants = Secants::new(point.gradient.len());
    let guess = point.coefficients.clone();
    let mut least_distance = f64::INFINITY;
    let mut last_distance = f64::INFINITY;
    let mut stalled_steps = 0;
    let stop = loop {
        let step = match passes.plan {
            Plan::Products => conjugate::newton_step(passes, &point, &mut diagonal)?,
            _ => secants.step(&point.gradient, &diagonal),
        };
        // The step misses the directions that have not been explored, and the diagonal's bound does not.
        let distance = (-step.dot(&point.gradient)).abs().sqrt().max(diagonal.distance_along_axes(&point.gradient));
        let interruption = course.report(passes, &point, distance);
        stalled_steps = if distance < least_distance { 0 } else { stalled_steps + 1 };
        least_distance = least_distance.min(distance);
        // One short step may only have missed a weak direction, which then dominates the next.
        let is_within_tolerance = distance.max(last_distance) <= course.tolerance || distance == 0.0;
        last_distance = distance;
        if is_within_tolerance || (distance <= SHORT_STEP && stalled_steps >= MOST_STALLED_STEPS) {
            break Stop::Converged;
        }
        if let Some(stop) = interruption {
            break stop;
        }

        let Some(next) = course.advance(passes, &point, &step, Accept::Wolfe)? else {
            let has_ended = distance <= SHORT_STEP || is_short(passes, &point, &step)?;
            break if has_ended { Stop::Converged } else { Stop::Breakdown };
        };
        if let Some(secant) = Secant::new(&next.coefficients - &point.coefficients, &next.gradient - &point.gradient) {
            diagonal.update(&secant);
            if matches!(passes.plan, Plan::Gradients) {
                secants.push(secant);
            }
        }
        point = next;
    };
    let stop = match stop {
        Stop::Converged => verdict::verdict(passes, &point, &point.coefficients - guess, &diagonal.largest())?,
        other => other,
    };
    Ok(Ending { stop, point, curvature: None, diagonal: Some(diagonal.estimate) })
}

/// Whether the minimum along a step is very near its start. A guess that is already the minimum has no curvature to go by.
fn is_short(passes: &mut Passes<'_, '_>, point: &Point, step: &Array1<f64>) -> Result<bool, Error> {
    let mut probe = step.clone();
    for _ in 0..MOST_PROBES {
        let secant = passes.gradient_change(point, &probe)?.and_then(|change| Secant::new(probe.clone(), change));
        if let Some(Secant { curvature, .. }) = secant.filter(|secant| secant.curvature <= 1.0) {
            return Ok(point.gradient.dot(&probe).abs() <= SHORT_STEP * curvature.sqrt());
        }
        probe *= SHRINKAGE;
    }
    Ok(false)
}

/// A step, and the change in the gradient over it.
#[derive(Clone)]
struct Secant {
    step: Array1<f64>,
    change: Array1<f64>,
    /// Their inner product, which is positive.
    curvature: f64,
}

impl Secant {
    fn new(step: Array1<f64>, change: Array1<f64>) -> Option<Self> {
        let curvature = step.dot(&change);
        (curvature > 0.0 && curvature.is_normal()).then_some(Self { step, change, curvature })
    }
}
