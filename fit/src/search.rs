//! The line search, which chooses how far to go along a step.

use rowjet_runtime::ndarray::Array1;

use crate::Error;
use crate::passes::{Passes, Point};

/// The Armijo condition: the loss must fall by at least this share of what the slope at the start predicts.
const SUFFICIENT_DECREASE: f64 = 0.01;
/// The curvature condition of Wolfe: a step is long enough once the slope is down to this share of that at the start.
const SLOPE_REDUCTION: f64 = 0.9;
/// The share of a loss that may be rounding error. It is generous because a likelihood's terms can cancel.
const NOISE: f64 = 1e-6;
/// The share by which the loss may have risen at the best point of a search that ends without meeting its conditions.
const ALLOWED_RISE: f64 = 1e-13;
/// The factor by which a step that is too short grows. The search ends once its bounds are within this factor.
const EXPANSION: f64 = 2.0;
/// A step that is too long is multiplied by at most this.
const MILDEST_CUT: f64 = 0.5;
/// After the n-th failure, interpolation may multiply the step by as little as the n-th power of this.
const DEEPEST_CUT: f64 = 0.25;
/// A shortened step may predict a fall of at most this many times the loss. One that predicts more comes from a Hessian
/// that has all but vanished.
const MOST_PREDICTED_FALL: f64 = 4.0;
const MOST_TRIALS: usize = 40;

/// Which multiple of a step the search accepts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Accept {
    /// The whole step, unless the loss clearly rises. This is for a step so short that its slopes cannot be trusted.
    Whole,
    /// The first that meets the Wolfe conditions, which is nearly always the whole step.
    Wolfe,
    /// The farthest at which the loss still falls. Newton's steps down an exponential lower the exponent by only 1
    /// each.
    Farthest,
}

/// How a search ended.
pub(crate) struct Searched {
    /// A better point, if one was found.
    pub point: Option<Point>,
    /// If the search fell short of its conditions, and the shortest step that it turned down gave no point: where that led.
    pub obstacle: Option<Array1<f64>>,
}

/// Looks for a better point along `step`. A refused row or a loss that is not finite shortens the step.
pub(crate) fn search(
    passes: &mut Passes<'_, '_>,
    start: &Point,
    step: &Array1<f64>,
    accept: Accept,
) -> Result<Searched, Error> {
    let slope = start.gradient.dot(step);
    // What changes in the loss are measured against.
    let scale = 1.0 + start.value.abs();
    let mut best: Option<Point> = None;
    // Multiples of the step: the longest that was acceptable, the shortest that was not, and the next to try.
    let mut lower = 0.0;
    let mut upper = f64::INFINITY;
    let mut length = 1.0;
    let mut upper_has_a_point = true;
    for trial in 0..MOST_TRIALS {
        let point = passes.try_at(&start.coefficients + &(length * step))?;
        let rise = point.as_ref().map_or(f64::INFINITY, |point| point.value - best.as_ref().unwrap_or(start).value);
        let slope_there = point.as_ref().map_or(f64::INFINITY, |point| point.gradient.dot(step));
        let required = if best.is_some() { 0.0 } else { SUFFICIENT_DECREASE * slope * length };
        // Where the fall is lost in the rounding of the loss, the slopes at the two ends measure it.
        let within_noise = rise.max(-slope * length) <= NOISE * scale;
        let slopes_show_a_fall = accept == Accept::Whole || slope_there < -SLOPE_REDUCTION * slope;
        if rise < required || (within_noise && slopes_show_a_fall) {
            let go_farther = match accept {
                Accept::Whole => false,
                Accept::Wolfe => slope_there < SLOPE_REDUCTION * slope,
                Accept::Farthest => slope_there < 0.0,
            };
            best = point;
            lower = length;
            if !go_farther {
                let point = best.filter(|best| accept == Accept::Whole || best.coefficients != start.coefficients);
                return Ok(Searched { point, obstacle: None });
            }
        } else {
            upper = length;
            upper_has_a_point = point.is_some();
        }
        if upper <= EXPANSION * lower {
            break;
        }
        length = if upper == f64::INFINITY {
            EXPANSION * lower
        } else if lower > 0.0 {
            lower.sqrt() * upper.sqrt()
        } else {
            // Go back to the minimum of the parabola that has the slope at the start and the loss at both ends.
            let minimum = -0.5 * slope * length / (rise - slope * length);
            let cut = minimum.max(DEEPEST_CUT.powi(trial as i32 + 1)).min(MILDEST_CUT);
            (length * cut).min(MOST_PREDICTED_FALL * scale / slope.abs())
        };
    }
    // If the loss rose although its slope stayed steeply negative, the derivatives are not those of this loss.
    let is_better = |best: &Point| best.value <= start.value + ALLOWED_RISE * scale;
    let point = best.filter(|best| is_better(best) && best.coefficients != start.coefficients);
    let obstacle = (!upper_has_a_point).then(|| &start.coefficients + &(upper * step));
    Ok(Searched { point, obstacle })
}
