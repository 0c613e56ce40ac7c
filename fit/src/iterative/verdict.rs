//! Telling a minimum from collinearity and separation, without a Hessian.
//!
//! Conjugate gradients take from a vector its part in the directions that have curvature. At a minimum nothing remains. With
//! collinear columns, the loss is level on both sides along what remains of a random vector. Under separation it is level ahead
//! and steep behind, along what remains of the way that the fit has come. One vector, the sum of those, serves for both.

use rowjet_runtime::ndarray::Array1;

use super::conjugate::flat_part;
use crate::passes::{Passes, Point};
use crate::{Error, Stop};

/// In the first round, a direction counts as flat if its curvature is below this share of the diagonal's.
const FIRST_FLAT: f64 = 1e-4;
/// What multiplies that share in each round.
const TIGHTENING: f64 = 0.25;
const MOST_ROUNDS: i32 = 10;
/// Nothing remains of a vector that is this short, in the units of a unit diagonal.
const NOTHING: f64 = 1e-3;
/// The loss is steep where its slope along a vector is above this, and level where it is below `LEVEL`.
const STEEP: f64 = 1e-3;
const LEVEL: f64 = 1e-8;
/// Collinear columns leave the loss less than steep even this far away, in the same units.
const FAR: f64 = 1e9;
/// A coefficient is named if its part in the vector is over this share of the largest.
const NAMED: f64 = 1e-4;

/// Judges the end of a fit, which has come this `way`. `diagonal` is about the largest that the Hessian's has been.
pub(super) fn verdict(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    way: Array1<f64>,
    diagonal: &Array1<f64>,
) -> Result<Stop, Error> {
    let scales = diagonal.sqrt();
    // The random part adds to the way, so that it cannot turn a separated coefficient back.
    let mut vector = Array1::from_shape_fn(way.len(), |i| way[i] + (scattered(i) / scales[i]).copysign(way[i]));
    for round in 0..MOST_ROUNDS {
        vector = flat_part(passes, point, diagonal, FIRST_FLAT * TIGHTENING.powi(round), vector)?;
        let parts = vector.abs() * &scales;
        let length = parts.fold(0.0, |most: f64, &part| most.max(part));
        if length <= NOTHING || length.is_infinite() {
            break;
        }
        let coefficients = (0..parts.len()).filter(|&i| parts[i] > NAMED * length).collect();
        let mut slope_at = |multiple: f64| {
            let step = multiple * &vector;
            let there = passes.try_at(&point.coefficients + &step)?;
            Ok::<_, Error>(there.map_or(f64::INFINITY, |there| there.gradient.dot(&step).abs()))
        };
        if slope_at(-1.0)? > STEEP {
            if slope_at(1.0)? <= LEVEL {
                return Ok(Stop::Separation { coefficients });
            }
        } else if slope_at(FAR / length)? <= STEEP && slope_at(-FAR / length)? <= STEEP {
            return Ok(Stop::Collinear { coefficients });
        }
    }
    Ok(Stop::Converged)
}

/// Numbers between 0 and 1 that follow no pattern which a design might have.
fn scattered(index: usize) -> f64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (index as u64 + 1).wrapping_mul(GOLDEN_RATIO);
    (mixed ^ (mixed >> 31)).wrapping_mul(GOLDEN_RATIO) as f64 / u64::MAX as f64
}
