//! Tests of the loss itself, made before a verdict that the Hessian alone cannot support.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rowjet_runtime::ndarray::{Array1, ArrayRef1};

use super::rounding::Rounding;
use crate::Error;
use crate::curvature::{Curvature, FAINT, Product, RESOLUTION};
use crate::passes::{Passes, Point};
use crate::plan::Plan;
use crate::symmetric::Sparse;

/// How many standard errors a probe goes.
pub(super) const PROBE: f64 = 0.01;
/// Around a minimum the gentler side has this share of the slope that the curvature predicts. It is far below 1 if only a
/// narrow overlap keeps the outcomes from being separated.
const GENTLER_SIDE: RangeInclusive<f64> = 1e-3..=2.0;
/// The loss is level if neither side has this share.
const LEVEL: f64 = 0.1;
/// How many Newton steps a leap takes at once. Each lowers an exponent by about 1, so that underflows.
const LEAP: f64 = 2048.0;
/// The share of the loss by which it may rise through rounding.
const NOISE: f64 = 1e-6;
/// What multiplies the penalties, to see whether they hide the data.
const WEAKER: f64 = 1e-10;

/// The factored Hessian at a point, with its weak directions measured if the objective has products.
pub(super) fn factored(passes: &mut Passes<'_, '_>, point: &Point) -> Result<Option<Curvature>, Error> {
    let analysis = if let Plan::Sparse(plan) = &passes.plan { Some(&plan.analysis) } else { None };
    let mut curvature = point.hessian.as_ref().and_then(|hessian| Curvature::new(&point.gradient, hessian, analysis));
    if let Some(curvature) = curvature.as_mut().filter(|_| passes.has_products()) {
        curvature.measure(&mut |direction, _| passes.product(point, direction))?;
    }
    Ok(curvature)
}

/// The same, with differences of the gradient for products. They can show that a curvature is not zero, but not its digits.
pub(super) fn measured_by_differences(passes: &mut Passes<'_, '_>, point: &Point) -> Result<Option<Curvature>, Error> {
    let Some(mut curvature) = factored(passes, point)? else { return Ok(None) };
    // The rounding error of each slope, in a sum of about as many terms as the loss is large.
    let slope_errors = RESOLUTION * (1.0 + point.value.abs()).sqrt() * &curvature.scales;
    let mut difference = |direction: &ArrayRef1<f64>, expected: f64| {
        let length = PROBE / expected.sqrt();
        let noise = passes.penalty_noise(direction) + direction.abs().dot(&slope_errors) / length;
        let change = passes.gradient_change(point, &(direction * length))?;
        Ok(change.map(|change| Product { vector: change / length, noise }))
    };
    curvature.measure(&mut |direction, expected| match difference(direction, expected)? {
        Some(product) if product.vector.dot(direction).abs() <= product.noise => difference(direction, FAINT),
        other => Ok(other),
    })?;
    Ok(Some(curvature))
}

/// The same with far weaker penalties, if there are any. Their weight does not change the rank, but a vast one hides the data.
pub(super) fn with_weaker_penalties(passes: &mut Passes<'_, '_>, point: &Point) -> Result<Option<Curvature>, Error> {
    if passes.penalty.values.is_empty() {
        return Ok(None);
    }
    let values = passes.penalty.values.iter().map(|value| WEAKER * value).collect();
    let weaker = Arc::new(Sparse { pattern: passes.penalty.pattern.clone(), values });
    let penalty = std::mem::replace(&mut passes.penalty, weaker);
    let curvature = match passes.try_at(point.coefficients.clone())? {
        Some(mut there) => {
            there.flatten(point.flat.clone());
            factored(passes, &there)?
        }
        None => None,
    };
    passes.penalty = penalty;
    Ok(curvature)
}

/// What the loss does around a point, along one direction.
#[derive(PartialEq)]
enum Shape {
    Bowl,
    Level,
    /// It does not rise on one side, or it is far steeper on both than its curvature says.
    Slope,
}

/// Probes both sides along a direction, whose length is one standard error.
///
/// Under separation, rounding error can halt the steps with standard errors that are vast but settled. A hundredth of one then
/// leads far out of the region where the loss is quadratic.
fn shape(passes: &mut Passes<'_, '_>, point: &Point, direction: &Array1<f64>) -> Result<Shape, Error> {
    let mut share_of_prediction = |length: f64| {
        let there = passes.try_at(&point.coefficients + &(length * direction))?;
        Ok::<_, Error>(there.map_or(f64::INFINITY, |there| there.gradient.dot(direction) / length))
    };
    let behind = share_of_prediction(-PROBE)?;
    let ahead = share_of_prediction(PROBE)?;
    Ok(if behind.abs().max(ahead.abs()) < LEVEL {
        Shape::Level
    } else if GENTLER_SIDE.contains(&behind.min(ahead)) {
        Shape::Bowl
    } else {
        Shape::Slope
    })
}

/// Weak directions in which the loss does not rise as their curvature says.
pub(super) struct Fault {
    pub coefficients: Vec<usize>,
    /// Whether it stays level in all of them.
    pub is_level: bool,
}

/// Tests each weak direction at a stationary point.
pub(super) fn weak_directions(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    curvature: &Curvature,
) -> Result<Option<Fault>, Error> {
    let mut faulty = Vec::new();
    let mut is_level = true;
    for (index, direction) in curvature.weak.iter().enumerate() {
        let shape = shape(passes, point, &(&direction.vector / &curvature.scales / direction.curvature.abs().sqrt()))?;
        if shape != Shape::Bowl || direction.curvature < 0.0 {
            faulty.push(index);
            is_level &= shape == Shape::Level;
        }
    }
    let coefficients = || curvature.undetermined(|index, _| faulty.contains(&index));
    Ok((!faulty.is_empty()).then(|| Fault { coefficients: coefficients(), is_level }))
}

/// The highest loss that is as good as a point's.
pub(super) fn ceiling(point: &Point) -> f64 {
    point.value + NOISE * (1.0 + point.value.abs())
}

pub(super) enum Leap {
    /// Nothing holds the coefficients back.
    Separated,
    /// The fit goes on from here.
    Landed(Box<Point>),
    /// There is no point so far out that is as good.
    Barred,
}

/// Tells separation from a far outlier, by going so far along a step that the rows which it favours have no weight left.
///
/// Under separation neither a slope nor a curvature remains there. After an outlier, those of all the other rows do.
pub(super) fn leap(
    passes: &mut Passes<'_, '_>,
    rounding: &mut Rounding,
    point: &Point,
    step: &Array1<f64>,
    diverging: &[usize],
) -> Result<Leap, Error> {
    let ceiling = ceiling(point);
    let at = |passes: &mut Passes<'_, '_>, length: f64| {
        Ok::<_, Error>(passes.try_at(&point.coefficients + &(length * step))?.filter(|there| there.value <= ceiling))
    };
    let Some(mut far) = at(passes, LEAP)? else { return Ok(Leap::Barred) };
    rounding.clear(passes, &mut far, false)?;
    let Some(curvature) = factored(passes, &far)? else { return Ok(Leap::Barred) };
    if curvature.step().distance <= PROBE {
        // A curvature that is left may be only the rounding error of terms that cancel.
        let mut pull = Array1::zeros(step.len());
        for &i in diverging {
            pull[i] = curvature.scales[i] * step[i].signum();
        }
        let direction = curvature.covariance_times(&pull);
        let direction = &direction / direction.dot(&pull).sqrt();
        let is_undetermined = |i: &usize| diverging.binary_search(i).is_ok();
        let is_singular = curvature.undetermined(|_, direction| !direction.is_resolved()).iter().any(is_undetermined);
        if is_singular || shape(passes, &far, &direction)? != Shape::Bowl {
            return Ok(Leap::Separated);
        }
    }

    // The other coefficients are left out of the slope, which their rounding error would swamp.
    let falls = |there: &Point| diverging.iter().map(|&i| there.gradient[i] * step[i]).sum::<f64>() <= 0.0;
    if falls(&far) {
        return Ok(Leap::Landed(Box::new(far)));
    }
    // The other rows pull back, so the minimum is on the way, where they balance the outlier.
    let mut best = Leap::Barred;
    let mut lower = 0.0;
    let mut upper = LEAP;
    while upper - lower > 1.0 {
        let middle = 0.5 * (lower + upper);
        match at(passes, middle)?.filter(falls) {
            Some(there) => {
                lower = middle;
                best = Leap::Landed(Box::new(there));
            }
            None => upper = middle,
        }
    }
    Ok(best)
}
