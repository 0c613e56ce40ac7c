//! The logistic function and its relatives. All share exp(−|x|), which cannot overflow.

use super::*;
use rowjet_macros::derivative;

/// ln(1 + eˣ).
#[derivative(x = sigmoid(x))]
pub fn softplus(x: f64) -> f64 {
    at_least(x, 0.0) + ln_1p_of_fraction(exp(-x.abs()))
}

/// 1/(1 + e⁻ˣ).
#[derivative(x = sigmoid_d1(x))]
pub fn sigmoid(x: f64) -> f64 {
    let e = exp(-x.abs());
    let upper = 1.0 / (1.0 + e);
    if x < 0.0 { e * upper } else { upper }
}

/// The first derivative of [`sigmoid`]. Its own rule spells 1 − 2·sigmoid(x) in a way that does not cancel at 0.
#[derivative(x = -tanh(0.5 * x) * sigmoid_d1(x))]
pub fn sigmoid_d1(x: f64) -> f64 {
    let e = exp(-x.abs());
    let upper = 1.0 / (1.0 + e);
    e * upper * upper
}

/// ln(eᵃ + eᵇ).
#[derivative(a = sigmoid(log_odds(a, b)), b = sigmoid(-log_odds(a, b)))]
pub fn log_add_exp(a: f64, b: f64) -> f64 {
    let (larger, smaller) = if a > b { (a, b) } else { (b, a) };
    let e = exp(-log_odds(a, b).abs());
    // The rounding of the difference is a relative error of e, and shows where `larger` is near zero.
    let lost = two_sum(smaller, -larger).1;
    larger + ln_1p_of_fraction(if e > 0.0 && a != b { e.mul_add(lost, e) } else { e })
}

/// ln(p/(1 − p)), the inverse of [`sigmoid`].
#[derivative(p = logit_d1(p))]
pub fn logit(p: f64) -> f64 {
    // From ¼ up 2p − 1 is exact, so the result keeps its digits around ½.
    let upper = p > 0.25;
    ln_either((if upper { p.mul_add(2.0, -1.0) } else { p }) / (1.0 - p), upper)
}

/// The first derivative of [`logit`].
#[derivative(p = (2.0 * p - 1.0) * logit_d1(p) * logit_d1(p))]
pub fn logit_d1(p: f64) -> f64 {
    1.0 / p.mul_add(-p, p)
}

/// ln(1 − eˣ), for x ≤ 0.
#[derivative(x = log1m_exp_d1(x))]
pub fn log1m_exp(x: f64) -> f64 {
    log1m_exp_of_sum(x, 0.0)
}

/// The first derivative of [`log1m_exp`].
#[derivative(x = log1m_exp_d1(x) * (1.0 - log1m_exp_d1(x)))]
pub fn log1m_exp_d1(x: f64) -> f64 {
    -exp(x) / exp_m1(x).abs()
}

/// ln(eᵃ − eᵇ), for a ≥ b.
#[derivative(a = 1.0 - subtrahend_slope(a, b), b = subtrahend_slope(a, b))]
pub fn log_diff_exp(a: f64, b: f64) -> f64 {
    let gap = b - a;
    let lost = if gap.is_finite() { two_sum(b, -a).1 } else { 0.0 };
    if b == f64::NEG_INFINITY { a } else { a + log1m_exp_of_sum(gap, lost) }
}

/// The partial of [`log_diff_exp`] in b, which is zero where nothing is subtracted, even from nothing.
fn subtrahend_slope(a: f64, b: f64) -> f64 {
    if b == f64::NEG_INFINITY { limiting_zero() } else { log1m_exp_d1(b - a) }
}

/// ln(1 − e^(x + low)), where `low` is a rounding error of x.
fn log1m_exp_of_sum(x: f64, low: f64) -> f64 {
    let is_far = x < -std::f64::consts::LN_2;
    let e = exp(x);
    ln_either(if is_far { -e.mul_add(low, e) } else { -exp_m1(x) }, is_far)
}

/// a − b, with equal infinities counting as a tie.
#[derivative(a = 1.0, b = -1.0)]
fn log_odds(a: f64, b: f64) -> f64 {
    if a == b { 0.0 } else { a - b }
}

/// ln(1 + e) for e in [0, 1] or NaN.
fn ln_1p_of_fraction(e: f64) -> f64 {
    let (k, f): (f64, f64) = if e > std::f64::consts::SQRT_2 - 1.0 { (1.0, e.mul_add(0.5, -0.5)) } else { (0.0, e) };
    k.mul_add(std::f64::consts::LN_2, ln_1p_rest(f, f))
}
