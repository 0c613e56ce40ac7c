//! Fits that form no Hessian: truncated Newton steps from its products, and quasi-Newton steps from gradients alone.

mod conjugate;
mod diagonal;
mod secants;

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
/// How many standard errors the last test goes to each side.
const PROBE: f64 = 1e-3;
/// At a minimum, the slopes on the two sides agree to within this factor.
const AGREEMENT: f64 = 4.0;
/// A coefficient is diverging if the last step added this share to it.
const STILL_MOVING: f64 = 1e-3;

pub(crate) fn minimise(
    passes: &mut Passes<'_, '_>,
    mut point: Point,
    course: &mut Course<'_>,
) -> Result<Ending, Error> {
    let mut diagonal = Diagonal::guess(&point);
    let mut secants = Secants::new(point.gradient.len());
    let mut last_step = None;
    let mut least_distance = f64::INFINITY;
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
        if distance <= course.tolerance || (distance <= SHORT_STEP && stalled_steps >= MOST_STALLED_STEPS) {
            break verdict(passes, &point, last_step)?;
        }
        if let Some(stop) = interruption {
            break stop;
        }

        let Some(next) = course.advance(passes, &point, &step, Accept::Wolfe)? else {
            break if distance <= SHORT_STEP { verdict(passes, &point, last_step)? } else { Stop::Breakdown };
        };
        if let Some(secant) = Secant::new(&next.coefficients - &point.coefficients, &next.gradient - &point.gradient) {
            diagonal.update(&secant);
            last_step = Some(secant.clone());
            if matches!(passes.plan, Plan::Gradients) {
                secants.push(secant);
            }
        }
        point = next;
    };
    Ok(Ending { stop, point, curvature: None, diagonal: Some(diagonal.estimate) })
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

/// Tells a minimum from separation, where the loss is steep behind the last step and level ahead of it.
fn verdict(passes: &mut Passes<'_, '_>, point: &Point, last_step: Option<Secant>) -> Result<Stop, Error> {
    let Some(Secant { step, curvature, .. }) = last_step else { return Ok(Stop::Converged) };
    let is_moving = |&i: &usize| step[i] / point.coefficients[i] > STILL_MOVING;
    let coefficients: Vec<usize> = (0..step.len()).filter(is_moving).collect();
    if coefficients.is_empty() {
        return Ok(Stop::Converged);
    }
    let mut rise = |length: f64| {
        let probe = length * &step;
        Ok::<_, Error>(passes.gradient_change(point, &probe)?.map_or(f64::INFINITY, |change| change.dot(&probe)))
    };
    let length = PROBE / curvature.sqrt();
    let ratio = rise(length)? / rise(-length)?;
    match (1.0 / AGREEMENT..=AGREEMENT).contains(&ratio) {
        true => Ok(Stop::Converged),
        false => Ok(Stop::Separation { coefficients }),
    }
}
