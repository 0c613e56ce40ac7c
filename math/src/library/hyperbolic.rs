//! The hyperbolic functions.

use super::*;
use rowjet_macros::derivative;

/// The hyperbolic sine.
#[derivative(x = cosh(x))]
pub fn sinh(x: f64) -> f64 {
    let a = x.abs();
    let z = x * x;
    let half = half_exp(a);
    times_sign(if a < 1.0 { (a * z).mul_add(sinh_tail(z), a) } else { half - 0.25 / half }, x)
}

/// The hyperbolic cosine.
#[derivative(x = sinh(x))]
pub fn cosh(x: f64) -> f64 {
    let half = half_exp(x.abs());
    half + 0.25 / half
}

/// The hyperbolic tangent.
#[derivative(x = tanh_d1(x))]
pub fn tanh(x: f64) -> f64 {
    let a = x.abs();
    let z = x * x;
    let e = exp(-2.0 * a);
    times_sign(if a < 0.7 { (a * z).mul_add(tanh_tail(z), a) } else { (e / (1.0 + e)).mul_add(-2.0, 1.0) }, x)
}

/// The first derivative of [`tanh`]. Unlike 1 − tanh², it keeps its digits where tanh rounds to ±1.
#[derivative(x = -2.0 * tanh(x) * tanh_d1(x))]
pub fn tanh_d1(x: f64) -> f64 {
    let e = exp(-2.0 * x.abs());
    let share = e / (1.0 + e);
    4.0 * share.mul_add(-share, share)
}

/// eᵃ/2 for a ≥ 0, which is finite a little longer than eᵃ.
fn half_exp(a: f64) -> f64 {
    let (rounded, r) = exp_reduce(at_most(a, 711.0));
    exp_scale(exp_near_zero(r), rounded - 1.0)
}
