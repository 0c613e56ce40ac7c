//! How far to go along a step.

use rowjet_runtime::ndarray::Array1;

use crate::Error;
use crate::objective::{Passes, Point};

/// The share of the fall that the slope predicts which a step must achieve.
const SUFFICIENT: f64 = 0.01;
/// The share of a loss that may be rounding error. It is generous because a likelihood's terms can cancel.
const NOISE: f64 = 1e-6;
const MOST_TRIALS: usize = 40;

/// Which multiple of a step to settle for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// The whole step if the loss does not clearly rise. Its slopes are too small to be trusted.
    Whole,
    /// The first that lowers the loss enough and takes the edge off the slope: nearly always the whole step.
    Enough,
    /// As far as the loss keeps falling. Newton's steps down an exponential only ever lower the exponent by 1.
    Farthest,
}

/// A better point along `step`, if one can be found. A refused row or a loss that is not finite shortens the step.
pub(crate) fn search(
    passes: &mut Passes<'_, '_>,
    start: &Point,
    step: &Array1<f64>,
    reach: Reach,
) -> Result<Option<Point>, Error> {
    let slope = start.gradient.dot(step);
    let (size, mut best) = (1.0 + start.value.abs(), None::<Point>);
    let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
    for trial in 0..MOST_TRIALS {
        let point = passes.try_at(&start.coefficients + &(length * step))?;
        let rise = point.as_ref().map_or(f64::INFINITY, |point| point.value - best.as_ref().unwrap_or(start).value);
        let slope_there = point.as_ref().map_or(f64::INFINITY, |point| point.gradient.dot(step));
        // Where the fall is lost in the rounding of the loss, the slopes at the two ends measure it.
        let level = rise.max(-slope * length) <= NOISE * size && (reach == Reach::Whole || slope_there < -0.9 * slope);
        let wanted = if best.is_some() { 0.0 } else { SUFFICIENT * slope * length };
        if rise < wanted || level {
            let steep = match reach {
                Reach::Whole => false,
                Reach::Enough => slope_there < 0.9 * slope,
                Reach::Farthest => slope_there < 0.0,
            };
            (best, short) = (point, length);
            if !steep {
                return Ok(best.filter(|best| reach == Reach::Whole || best.coefficients != start.coefficients));
            }
        } else {
            long = length;
        }
        length = if long <= 2.0 * short {
            break;
        } else if long == f64::INFINITY {
            2.0 * short
        } else if short > 0.0 {
            short.sqrt() * long.sqrt()
        } else {
            // The least of the parabola, within bounds that widen with each failure. A step that promised to remove
            // many times the loss came from a Hessian that has all but vanished.
            let parabola = -0.5 * slope * length / (rise - slope * length);
            (length * parabola.max(0.25f64.powi(trial as i32 + 1)).min(0.5)).min(4.0 * size / slope.abs())
        };
    }
    // A loss that rises while its slope stays steeply down is not that of these derivatives.
    Ok(best.filter(|best| best.value <= start.value + 1e-13 * size && best.coefficients != start.coefficients))
}
