//! The error functions, from the normal hazard at √2·|x|.

use super::*;
use rowjet_macros::derivative;

/// The error function.
#[derivative(x = erf_d1(x))]
pub fn erf(x: f64) -> f64 {
    if x.abs() < 1.0 { x.mul_add(erf_tail(x * x), x) } else { times_sign(1.0 - erfc_of_magnitude(x), x) }
}

/// 1 − erf(x).
#[derivative(x = -erf_d1(x))]
pub fn erfc(x: f64) -> f64 {
    let tail = erfc_of_magnitude(x);
    if x <= 0.0 { if x == 0.0 { 1.0 } else { 2.0 - tail } } else { tail }
}

/// The first derivative of [`erf`].
#[derivative(x = erf_d2(x))]
pub fn erf_d1(x: f64) -> f64 {
    times_bell(ERF_SLOPE, x)
}

/// The second derivative of [`erf`].
#[derivative(x = erf_d3(x))]
pub fn erf_d2(x: f64) -> f64 {
    times_bell(-2.0 * ERF_SLOPE * clamp(x, -BELL_LIMIT, BELL_LIMIT), x)
}

/// The third derivative of [`erf`].
#[derivative(x = erf_d4(x))]
pub fn erf_d3(x: f64) -> f64 {
    let t = clamp(x, -BELL_LIMIT, BELL_LIMIT);
    times_bell(4.0 * ERF_SLOPE * t.mul_add(t, -0.5), x)
}

/// The fourth derivative of [`erf`]. Its rule serves a `grad` or a root that is differentiated to order 4.
#[derivative(x = -2.0 * (clamp(x, -BELL_LIMIT, BELL_LIMIT) * erf_d4(x) + 3.0 * erf_d3(x)))]
pub fn erf_d4(x: f64) -> f64 {
    let t = clamp(x, -BELL_LIMIT, BELL_LIMIT);
    times_bell(8.0 * ERF_SLOPE * t * t.mul_add(-t, 1.5), x)
}

/// exp(x²)·erfc(x).
#[derivative(x = erfcx_d1(x))]
pub fn erfcx(x: f64) -> f64 {
    let t = hazard_argument(std::f64::consts::SQRT_2 * x);
    let excess = excess_numerator(t) / excess_denominator(t);
    let right = 0.5 * std::f64::consts::FRAC_2_SQRT_PI / excess.mul_add(std::f64::consts::FRAC_1_SQRT_2, x.abs());
    let (square, square_low) = two_product(x, x);
    if x <= 0.0 { times_exp(2.0, square, square_low) - right } else { right }
}

/// The first derivative of [`erfcx`]. The recurrence that gives each derivative from the two before it adds terms of
/// one sign for x < 0. For x > 0 it cancels, so each has its own fit.
#[derivative(x = erfcx_d2(x))]
pub fn erfcx_d1(x: f64) -> f64 {
    let (y, s) = tail_variables(x.abs(), TAIL_CENTRE);
    if x < 0.0 { (x + x).mul_add(erfcx(x), -std::f64::consts::FRAC_2_SQRT_PI) } else { erfcx_d1_tail(s) * y * y }
}

/// The second derivative of [`erfcx`].
#[derivative(x = erfcx_d3(x))]
pub fn erfcx_d2(x: f64) -> f64 {
    let (y, s) = tail_variables(x.abs(), TAIL_CENTRE);
    if x < 0.0 { 2.0 * x.mul_add(erfcx_d1(x), erfcx(x)) } else { erfcx_d2_tail(s) * y * (y * y) }
}

/// The third derivative of [`erfcx`].
#[derivative(x = erfcx_d4(x))]
pub fn erfcx_d3(x: f64) -> f64 {
    let (y, s) = tail_variables(x.abs(), TAIL_CENTRE);
    if x < 0.0 { 2.0 * x.mul_add(erfcx_d2(x), 2.0 * erfcx_d1(x)) } else { erfcx_d3_tail(s) * (y * y) * (y * y) }
}

/// The fourth derivative of [`erfcx`].
#[derivative(x = 2.0 * x * erfcx_d4(x) + 8.0 * erfcx_d3(x))]
pub fn erfcx_d4(x: f64) -> f64 {
    let (y, s) = tail_variables(x.abs(), TAIL_CENTRE);
    if x < 0.0 { 2.0 * x.mul_add(erfcx_d3(x), 3.0 * erfcx_d2(x)) } else { erfcx_d4_tail(s) * y * (y * y) * (y * y) }
}

/// (2/√π)·√(2π): turns `times_bell` into the slope of erf.
const ERF_SLOPE: f64 = 2.0 * std::f64::consts::SQRT_2;

/// Here exp(−x²) is zero even after multiplication by any factor that this file gives it.
const BELL_LIMIT: f64 = 28.0;

fn erfc_of_magnitude(x: f64) -> f64 {
    let (numerator, denominator) = mills_ratio(hazard_argument(std::f64::consts::SQRT_2 * x));
    times_bell((numerator + numerator) / denominator, x)
}

/// factor·exp(−x²)/√(2π).
fn times_bell(factor: f64, x: f64) -> f64 {
    let t = at_most(x.abs(), BELL_LIMIT);
    times_gaussian(factor, t + t, t)
}
