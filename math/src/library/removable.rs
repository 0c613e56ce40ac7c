//! Quotients with a removable singularity at 0.
//!
//! Each is g(x)/x, so its derivatives obey x·fₙ + n·fₙ₋₁ = g⁽ⁿ⁾. That recurrence cancels near 0, where a series takes
//! over. Both serve any order, and lose about a digit for each one past the fourth.

use super::*;
use rowjet_macros::derivative;

/// (eˣ − 1)/x.
#[derivative(x = exprel_derivative(x, 1))]
pub fn exprel(x: f64) -> f64 {
    let (bounded, exponent, scale) = postponed_overflow(x);
    if x == 0.0 { 1.0 } else { exp_m1(exponent) / bounded * scale }
}

/// ln(1 + x)/x.
#[derivative(x = ln_1p_rel_derivative(x, 1))]
pub fn ln_1p_rel(x: f64) -> f64 {
    let quotient = if x == f64::INFINITY { 0.0 } else { ln_1p(x) / x };
    if x == 0.0 { 1.0 } else { quotient }
}

/// sin(x)/x.
#[derivative(x = sinc_derivative(x, 1))]
pub fn sinc(x: f64) -> f64 {
    let quotient = if x.abs() == f64::INFINITY { 0.0 } else { sin(x) / x };
    if x == 0.0 { 1.0 } else { quotient }
}

/// Up to here `exprel` and `sinc` use this many terms of Taylor's series.
const TAYLOR_RADIUS: f64 = 1.5;
const TAYLOR_TERMS: i32 = 22;

/// Up to this |x/(1 + x)|, `ln_1p_rel` uses this many terms of its series.
const LOGARITHM_RADIUS: f64 = 0.5;
const LOGARITHM_TERMS: i32 = 52;

const EXP_64: f64 = 6.235149080811617e27;

/// x, capped where eˣ/x has overflowed, and eˣ as a smaller exponent and a factor: the quotient is finite for longer.
fn postponed_overflow(x: f64) -> (f64, f64, f64) {
    let bounded = at_most(x, 720.0);
    if x > 700.0 { (bounded, bounded - 64.0, EXP_64) } else { (bounded, bounded, 1.0) }
}

/// Derivative n of [`exprel`], which is Σ xᵏ/(k!·(n + k + 1)).
#[derivative(x = exprel_derivative(x, n + 1))]
fn exprel_derivative(x: f64, n: i32) -> f64 {
    let mut series: f64 = 0.0;
    for step in 0..TAYLOR_TERMS {
        let k = TAYLOR_TERMS - 1 - step;
        let coefficient = 1.0 / (factorial(k) * (n + k + 1) as f64);
        series = if step == 0 { coefficient } else { series.mul_add(x, coefficient) };
    }
    let (bounded, exponent, scale) = postponed_overflow(x);
    let e = exp(exponent);
    let inverse = 1.0 / bounded;
    let mut recurrence = (e - 1.0) * inverse;
    for order in 1..n + 1 {
        recurrence = recurrence.mul_add(-order as f64, e) * inverse;
    }
    if x.abs() < TAYLOR_RADIUS { series } else { recurrence * scale }
}

/// Derivative n of [`ln_1p_rel`], which is (−1)ⁿ·n!·yⁿ⁺¹·Σ wᵏ/(n + k + 1) for y = 1/(1 + x) and w = x·y.
#[derivative(x = ln_1p_rel_derivative(x, n + 1))]
fn ln_1p_rel_derivative(x: f64, n: i32) -> f64 {
    let y = 1.0 / (1.0 + x);
    let w = x * y;
    // Every order starts from the same last term, so they share their work.
    let mut series = 1.0 / LOGARITHM_TERMS as f64;
    for step in 1..LOGARITHM_TERMS - n {
        series = series.mul_add(w, 1.0 / (LOGARITHM_TERMS - step) as f64);
    }
    let inverse = 1.0 / x;
    let mut recurrence = ln_1p_rel(x);
    let mut of_logarithm = y;
    for order in 1..n + 1 {
        recurrence = recurrence.mul_add(-order as f64, of_logarithm) * inverse;
        of_logarithm *= -order as f64 * y;
    }
    if w.abs() < LOGARITHM_RADIUS {
        of_logarithm * series
    } else if x == -1.0 {
        of_logarithm
    } else {
        recurrence
    }
}

/// Derivative n of [`sinc`], which is Σ ±xᵏ/(k!·(n + k + 1)) over the k that make n + k even.
#[derivative(x = sinc_derivative(x, n + 1))]
fn sinc_derivative(x: f64, n: i32) -> f64 {
    let mut series: f64 = 0.0;
    for step in 0..TAYLOR_TERMS / 2 {
        let k = TAYLOR_TERMS - 2 - 2 * step + (n & 1);
        let sign: f64 = if (n + k) & 2 == 0 { 1.0 } else { -1.0 };
        let coefficient = sign / (factorial(k) * (n + k + 1) as f64);
        series = if step == 0 { coefficient } else { series.mul_add(x * x, coefficient) };
    }
    let inverse = 1.0 / x;
    let mut recurrence = sin(x) * inverse;
    for order in 1..n + 1 {
        let wave = if order & 1 == 0 { sin(x) } else { cos(x) };
        recurrence = recurrence.mul_add(-order as f64, if order & 2 == 0 { wave } else { -wave }) * inverse;
    }
    if x.abs() < TAYLOR_RADIUS {
        if n & 1 == 0 { series } else { x * series }
    } else if x.abs() == f64::INFINITY {
        limiting_zero()
    } else {
        recurrence
    }
}

/// n!, for a constant n.
pub(crate) fn factorial(n: i32) -> f64 {
    let mut product = 1.0;
    for factor in 1..n + 1 {
        product *= factor as f64;
    }
    product
}
