//! Newton's method with a factored Hessian.

mod history;
mod probes;
mod rounding;

use std::collections::BTreeSet;

use rowjet_runtime::ndarray::Array1;

use crate::course::{Course, Ending, SHORT_STEP};
use crate::curvature::{Curvature, NewtonStep};
use crate::passes::{Passes, Point};
use crate::search::Accept;
use crate::{Error, Stop};
use history::{Finding, History};
use probes::{Leap, factored};
use rounding::Rounding;

/// A step is slow if the slope at its end is still more than this share of that at its start.
const SLOW_SLOPE: f64 = 0.3;
/// After this many slow steps in a row, the line search goes as far as the loss keeps falling.
const MOST_SLOW_STEPS: usize = 3;
/// It does so only while the Newton step is longer than this many standard errors.
const LONG_STEP: f64 = 1.0;
/// The most leaps in a fit. Each passes the outliers of one order of magnitude.
const MOST_LEAPS: usize = 6;

pub(crate) fn minimise(
    passes: &mut Passes<'_, '_>,
    mut point: Point,
    course: &mut Course<'_>,
) -> Result<Ending, Error> {
    let started_at_zero = point.coefficients.iter().all(|&x| x == 0.0);
    let mut history = History::new();
    let mut rounding = Rounding::new(point.gradient.len());
    let mut step_was_short = false;
    let mut slow_steps = 0;
    let mut leaps = 0;
    let stop = loop {
        rounding.clear(passes, &mut point, step_was_short)?;
        let Some(curvature) = factored(passes, &point)? else { break Stop::Breakdown };
        let NewtonStep { mut step, distance } = curvature.step();
        step_was_short = distance <= SHORT_STEP;
        let interruption = course.report(passes, &point, distance);
        match history.judge(&curvature, distance, course.tolerance) {
            Finding::Nothing => {}
            Finding::Singular => break history.failure(&curvature),
            Finding::Lost => break history::ill_conditioned(&curvature),
            Finding::Stationary { is_settled } => match probes::weak_directions(passes, &point, &curvature)? {
                Some(fault) => break history.failure_of_probe(fault),
                None if is_settled => {
                    return Ok(Ending { stop: Stop::Converged, point, curvature: Some(curvature), diagonal: None });
                }
                None => {}
            },
            Finding::Diverging { coefficients, has_ended } => {
                match probes::leap(passes, &mut rounding, &point, &step, &coefficients)? {
                    Leap::Landed(beyond) if leaps < MOST_LEAPS && interruption.is_none() => {
                        point = *beyond;
                        history.forget_steps();
                        course.iterations += 1;
                        leaps += 1;
                        continue;
                    }
                    Leap::Landed(_) | Leap::Barred if !has_ended || interruption.is_some() => {}
                    _ => break Stop::Separation { coefficients },
                }
            }
        }
        if let Some(stop) = interruption {
            break stop;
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
        let Some(next) = course.advance(passes, &point, &step, accept)? else {
            break history.breakdown(&curvature, course.obstacle.is_some());
        };
        // Both slopes are negative while the loss falls.
        let is_slow = next.gradient.dot(&step) < SLOW_SLOPE * point.gradient.dot(&step);
        slow_steps = if is_slow { slow_steps + 1 } else { 0 };
        point = next;
    };
    let stop = match stop {
        Stop::Collinear { coefficients } => confirm_collinear(passes, &point, coefficients, started_at_zero)?,
        Stop::Separation { coefficients } => {
            let all: BTreeSet<usize> = coefficients.into_iter().chain(rounding.collapsed()).collect();
            confirm_separation(passes, &point, all.into_iter().collect())?
        }
        other => other,
    };
    Ok(Ending { stop, point, curvature: None, diagonal: None })
}

/// The point at zero. The coefficients that are flat at `point` are tested there too.
fn origin(passes: &mut Passes<'_, '_>, point: &Point) -> Result<Option<Point>, Error> {
    let size = point.coefficients.len();
    let Some(mut origin) = passes.try_at(Array1::zeros(size))? else { return Ok(None) };
    origin.flatten(Rounding::new(size).flat_among(passes, &origin, point.flat.clone())?);
    Ok(Some(origin))
}

/// Rounding error may have given a curvature at first to coefficients that never had one. They are flat at the origin too, and
/// the loss is the same without them.
fn confirm_separation(passes: &mut Passes<'_, '_>, point: &Point, coefficients: Vec<usize>) -> Result<Stop, Error> {
    let origin = if point.flat.is_empty() { None } else { origin(passes, point)? };
    if let Some(Point { flat, .. }) = origin.filter(|origin| !origin.flat.is_empty()) {
        let mut without = point.coefficients.clone();
        flat.iter().for_each(|&i| without[i] = 0.0);
        if passes.try_at(without)?.is_some_and(|there| there.value <= probes::ceiling(point)) {
            return Ok(Stop::Collinear { coefficients: flat });
        }
    }
    Ok(Stop::Separation { coefficients })
}

/// Looks for the other reasons why a Hessian may have been singular at every point.
fn confirm_collinear(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    coefficients: Vec<usize>,
    started_at_zero: bool,
) -> Result<Stop, Error> {
    // A guess can be so far into separation that some rows never had any weight.
    if !started_at_zero
        && let Some(origin) = origin(passes, point)?
        && factored(passes, &origin)?.is_some_and(|there| there.is_well_conditioned())
    {
        return Ok(Stop::Separation { coefficients });
    }
    let has_full_rank = |curvature: Curvature| curvature.nullity() == 0;
    if !passes.has_products() && probes::measured_by_differences(passes, point)?.is_some_and(has_full_rank)
        || probes::with_weaker_penalties(passes, point)?.is_some_and(|curvature| curvature.is_resolved())
    {
        return Ok(Stop::IllConditioned { coefficients, extreme: None });
    }
    Ok(Stop::Collinear { coefficients })
}
