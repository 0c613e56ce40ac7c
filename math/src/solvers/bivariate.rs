//! The bivariate normal distribution function, as the integral of φ(t)·Φ((y − ρt)/√(1 − ρ²)) over t < x.
//!
//! Its first partials have closed forms. Far in the tail their own derivatives cancel, so there the integral is
//! differentiated instead.

use super::*;
use rowjet_macros::derivative;

/// Below this the exponents have lost the digits that the integral needs.
const LEAST_LN_PROBABILITY: f64 = -1e12;
/// A bound above this is as good as infinite, wherever the other is.
const OPEN_BOUND: f64 = 1e7;
/// Above this in both bounds, the mass outside them is computed.
const COMPLEMENT_FROM: f64 = 0.5;
const LEAST_FOR_CLOSED_FORMS: f64 = -8.0;
/// Φ is 1 to all its digits from here on.
const SATURATED_FROM: f64 = 9.0;

/// ln P(X ≤ x, Y ≤ y), for standard normal variables with correlation `rho`.
pub fn log_ndtr2<T: Real>(x: T, y: T, rho: T) -> T {
    let x = x.to_f64();
    let y = y.to_f64();
    let rho = rho.to_f64();
    assert!(!(rho.abs() >= 1.0), "`log_ndtr2`: rho must be strictly between -1 and 1");
    let lesser = if x <= y { x } else { y };
    let greater = if x <= y { y } else { x };
    T::of(if x.is_nan() || y.is_nan() || !(rho.abs() < 1.0) {
        (x + y + rho) * f64::NAN
    } else if lesser == f64::NEG_INFINITY {
        f64::NEG_INFINITY
    } else {
        let value = if greater > OPEN_BOUND { log_ndtr(lesser) } else { ln_quadrant(lesser, greater, rho) };
        assert!(value >= LEAST_LN_PROBABILITY, "`log_ndtr2`: the result is below -1e12");
        value
    })
}

/// The same for finite x ≤ y.
fn ln_quadrant(x: f64, y: f64, rho: f64) -> f64 {
    let value = held(|| {
        let is_most = x > COMPLEMENT_FROM;
        let corner = ln_quadrant_integral(if is_most { -y } else { x }, if is_most { -x } else { y }, rho);
        if is_most { ln_1p(exp(corner) - ndtr(-y) - ndtr(-x)) } else { corner }
    });
    if derivative_order() == 0 {
        return value;
    }
    let moving = for_derivatives(|| {
        if value < LEAST_FOR_CLOSED_FORMS {
            ln_quadrant_integral(x, y, rho)
        } else {
            with_quadrant_rules(value, x, y, rho)
        }
    });
    steered(value, moving)
}

/// `value`, with the derivatives of [`ln_quadrant`].
#[derivative(
    value = 0.0,
    x = exp(ln_normal_density(x) + log_ndtr(conditional_bound(x, y, rho)) - result),
    y = exp(ln_normal_density(y) + log_ndtr(conditional_bound(y, x, rho)) - result),
    rho = exp(ln_normal_density(x) + ln_normal_density(conditional_bound(x, y, rho)) - result) / conditional_sd(rho)
)]
fn with_quadrant_rules(value: f64, x: f64, y: f64, rho: f64) -> f64 {
    value
}

/// The integral, for x ≤ y and x no greater than [`COMPLEMENT_FROM`]. It is −∞ if it is out of range.
fn ln_quadrant_integral(x: f64, y: f64, rho: f64) -> f64 {
    let start = conditional_bound(x, y, rho);
    let speed = rho / conditional_sd(rho);
    let ln_start = log_ndtr(start);
    let ln_edge = ln_normal_density(x) + ln_start;
    if !(ln_edge >= LEAST_LN_PROBABILITY) {
        return f64::NEG_INFINITY;
    }
    let exponent = |s: f64| s * (x - 0.5 * s) + (log_ndtr(speed.mul_add(s, start)) - ln_start);
    let width = |s: f64| {
        let bound = speed.mul_add(s, start);
        let is_saturated = bound > SATURATED_FROM;
        let slope = speed.mul_add(log_ndtr_d1(bound), x - s);
        let smooth = smooth_width(slope, if is_saturated { 1.0 } else { speed.mul_add(speed, 1.0) });
        if is_saturated && speed < 0.0 { at_most(smooth, (SATURATED_FROM - 0.5 - bound) / speed) } else { smooth }
    };
    ln_edge + ln_tail_integral(exponent, width, f64::INFINITY, 1.0)
}

/// The bound y in standard units, given that the other variable is x.
fn conditional_bound(x: f64, y: f64, rho: f64) -> f64 {
    rho.mul_add(-x, y) / conditional_sd(rho)
}

fn conditional_sd(rho: f64) -> f64 {
    ((1.0 - rho) * (1.0 + rho)).sqrt()
}

fn ln_normal_density(x: f64) -> f64 {
    (-0.5 * x).mul_add(x, -LN_SQRT_2PI)
}
