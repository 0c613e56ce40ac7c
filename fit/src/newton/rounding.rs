//! Finding the coefficients whose slope and curvature are only rounding error.
//!
//! In a partial or multinomial likelihood, terms cancel. Where the loss does not depend on a coefficient, because its column is
//! constant or separation has gone far, they leave a trace in place of zero. In the units of a unit diagonal that trace looks
//! like any other curvature, so a doubtful one is held to the gradient, and a doubtful slope to the loss.

use rowjet_runtime::ndarray::{Array1, Zip};

use super::probes::PROBE;
use crate::Error;
use crate::passes::{Passes, Point};
use crate::symmetric::Symmetric;

/// A curvature is in doubt below this share of the largest that its coefficient has had.
const COLLAPSE: f64 = 1e-10;
/// It is also if it changes by this share in a short step.
const ERRATIC: f64 = 0.1;
/// A change in the gradient bears out a curvature if it is within this share of the prediction.
const CURVATURE_ERROR: f64 = 0.25;
/// The share by which a test of a first-order effect should change the loss or another slope, and how closely it must.
const SMALL_CHANGE: f64 = 1e-9;
const CHANGE_ERROR: f64 = 0.01;
/// The most coefficients without a curvature that are tested so at a point. Each takes a few passes.
const MOST_STRAIGHT: usize = 64;

/// What is known of each coefficient's entry on the Hessian's diagonal.
pub(super) struct Rounding {
    largest: Array1<f64>,
    last: Array1<f64>,
    /// It stays so until the loss is found to be quadratic in that coefficient.
    is_in_doubt: Array1<bool>,
}

impl Rounding {
    pub fn new(size: usize) -> Self {
        Self { largest: Array1::zeros(size), last: Array1::zeros(size), is_in_doubt: Array1::default(size) }
    }

    /// Takes in the next point, and sets to zero the derivatives there that are only rounding error.
    pub fn clear(&mut self, passes: &mut Passes<'_, '_>, point: &mut Point, step_was_short: bool) -> Result<(), Error> {
        let Some(diagonal) = point.hessian.as_ref().map(Symmetric::diagonal) else { return Ok(()) };
        Zip::from(&diagonal).and(&mut self.largest).and(&self.last).and(&mut self.is_in_doubt).for_each(
            |&entry, largest, &last, is_in_doubt| {
                *largest = largest.max(entry.abs());
                *is_in_doubt |=
                    entry <= COLLAPSE * *largest || step_was_short && (entry - last).abs() > ERRATIC * entry;
            },
        );
        self.last = diagonal;
        let has_trace = |i: usize| self.last[i] != 0.0 || point.gradient[i] != 0.0;
        let doubtful = (0..self.last.len()).filter(|&i| self.is_in_doubt[i] && has_trace(i)).collect();
        let flat = self.flat_among(passes, point, doubtful)?;
        point.flatten(flat);
        Ok(())
    }

    /// The coefficients whose curvature has all but vanished since it was last found to be real.
    pub fn collapsed(&self) -> impl Iterator<Item = usize> {
        (0..self.last.len()).filter(|&i| self.last[i].abs() < COLLAPSE * self.largest[i])
    }

    /// Those of some coefficients on which the loss does not depend at a point.
    pub fn flat_among(
        &mut self,
        passes: &mut Passes<'_, '_>,
        point: &Point,
        coefficients: Vec<usize>,
    ) -> Result<Vec<usize>, Error> {
        let Some(hessian) = &point.hessian else { return Ok(Vec::new()) };
        let curvature = |i| hessian.get(i, i).abs();
        let (curved, mut straight): (Vec<usize>, Vec<usize>) =
            coefficients.into_iter().partition(|&i| curvature(i) > 0.0);
        let mut probe = |coefficients: &[usize], length: &dyn Fn(usize) -> f64| {
            not_borne_out(passes, point, hessian, coefficients, length)
        };
        // One side is enough, as an outlier may bar the other.
        let not_downhill = probe(&curved, &|i| 1.0 / curvature(i).sqrt())?;
        let not_quadratic = probe(&not_downhill, &|i| -1.0 / curvature(i).sqrt())?;
        for &i in curved.iter().filter(|i| not_quadratic.binary_search(i).is_err()) {
            self.largest[i] = curvature(i);
            self.is_in_doubt[i] = false;
        }
        // Down an exponential, a curvature holds only for a Newton step, or for the standard error from before it fell.
        let unproven = probe(&not_quadratic, &|i| point.gradient[i].abs() / curvature(i))?;
        straight.extend(probe(&unproven, &|i| 1.0 / self.largest[i].max(curvature(i)).sqrt())?);

        let mut flat = Vec::new();
        for i in straight.into_iter().take(MOST_STRAIGHT) {
            if !has_its_slope(passes, point, i)? && !has_its_interaction(passes, point, hessian, i)? {
                flat.push(i);
            }
        }
        flat.sort_unstable();
        Ok(flat)
    }
}

/// Moves some coefficients downhill, each by a small part of its `length`, and gives those whose slopes do not change as the
/// Hessian says.
fn not_borne_out(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    hessian: &Symmetric,
    coefficients: &[usize],
    length: &dyn Fn(usize) -> f64,
) -> Result<Vec<usize>, Error> {
    if coefficients.is_empty() {
        return Ok(Vec::new());
    }
    let mut step = Array1::zeros(point.gradient.len());
    for &i in coefficients {
        step[i] = -PROBE * length(i) * point.gradient[i].signum();
    }
    let Some(change) = passes.gradient_change(point, &step)? else { return Ok(coefficients.to_vec()) };
    let predicted = hessian.times(&step);
    let is_borne_out = |i: usize| {
        let size = predicted[i].abs().max((hessian.get(i, i) * step[i]).abs());
        (change[i] - predicted[i]).abs() < CURVATURE_ERROR * size
    };
    Ok(coefficients.iter().copied().filter(|&i| !is_borne_out(i)).collect())
}

/// Whether the loss changes as a coefficient's slope says.
fn has_its_slope(passes: &mut Passes<'_, '_>, point: &Point, coefficient: usize) -> Result<bool, Error> {
    let rate = point.gradient[coefficient];
    changes_at(passes, point, coefficient, rate, 1.0 + point.value.abs(), |point| point.value)
}

/// Whether it changes another's slope as the largest entry in its row of the Hessian says, as in the product of two that are zero.
fn has_its_interaction(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    hessian: &Symmetric,
    coefficient: usize,
) -> Result<bool, Error> {
    let size = |&other: &usize| hessian.get(coefficient, other).abs();
    let others = (0..hessian.size()).filter(|&other| other != coefficient);
    let Some(other) = others.max_by(|a, b| size(a).total_cmp(&size(b))) else { return Ok(false) };
    let usual = 1.0 + point.gradient[other].abs() + hessian.get(other, other).abs().sqrt();
    changes_at(passes, point, coefficient, hessian.get(coefficient, other), usual, |point| point.gradient[other])
}

/// Whether a quantity of some usual size changes with a coefficient at this rate, on each side that has a point.
fn changes_at(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    coefficient: usize,
    rate: f64,
    usual: f64,
    quantity: impl Fn(&Point) -> f64,
) -> Result<bool, Error> {
    let change = SMALL_CHANGE * usual;
    if !(change / rate).is_finite() {
        return Ok(false);
    }
    for predicted in [-change, change] {
        let mut coefficients = point.coefficients.clone();
        coefficients[coefficient] += predicted / rate;
        let agrees = |there: Point| (quantity(&there) - quantity(point) - predicted).abs() <= CHANGE_ERROR * change;
        if !passes.try_at(coefficients)?.is_none_or(agrees) {
            return Ok(false);
        }
    }
    Ok(true)
}
