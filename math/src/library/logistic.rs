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
