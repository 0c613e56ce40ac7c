//! Exponentials. Each writes x = k·ln 2 + r with |r| ≤ ln(2)/2, and scales eʳ by 2ᵏ.

use super::*;
use rowjet_macros::derivative;

/// eˣ.
#[derivative(x = exp(x))]
pub fn exp(x: f64) -> f64 {
    let (rounded, r) = exp_reduce(clamp(x, -746.0, 710.0));
    exp_scale(exp_near_zero(r), rounded)
}

/// 2ˣ.
#[derivative(x = times_exp2(std::f64::consts::LN_2, x))]
pub fn exp2(x: f64) -> f64 {
    times_exp2(1.0, x)
}

/// eˣ − 1.
#[derivative(x = exp(x))]
pub fn exp_m1(x: f64) -> f64 {
    // Everything is halved, because 2ᵏ overflows a little before the result does.
    let rounder = ROUNDER + 1022.0;
    let bounded = clamp(x, -40.0, 710.0);
    let rounded = bounded.mul_add(LOG2_E_HI, rounder);
    let k = rounded - rounder;
    let high = k.mul_add(-LN_2_HI, bounded);
    let low = k * -LN_2_LO;
    let r = high + low;
    let scale = power_of_two(rounded);
    let half = scale.mul_add((r * r).mul_add(exp_m1_tail(r), low), scale.mul_add(high, scale - 0.5));
    if x.abs() < 1e-17 { x } else { half + half }
}

/// Leaves k + 2·1023 in the low bits: the sum of two biased exponents.
pub(crate) const EXP_ROUNDER: f64 = ROUNDER + 2046.0;

/// factor·2ˣ for a factor in [1/16, 1], which keeps a derivative finite a little longer than the value.
#[derivative(factor = 0.0, x = times_exp2(factor * std::f64::consts::LN_2, x))]
fn times_exp2(factor: f64, x: f64) -> f64 {
    let x = clamp(x, -1076.0, 1029.0);
    let rounded = x + EXP_ROUNDER;
    let fraction = x - (rounded - EXP_ROUNDER);
    exp_scale(factor * exp_near_zero(fraction.mul_add(LN_2_HI, fraction * LN_2_LO)), rounded)
}

/// factor·e^(high + low), where `low` is a small correction. It may be anything once `high` is out of range.
pub(crate) fn times_exp(factor: f64, high: f64, low: f64) -> f64 {
    let (rounded, r) = exp_reduce(clamp(high, -1410.0, 1410.0));
    exp_scale(factor * exp_near_zero(if high.abs() < 1410.0 { r + low } else { r }), rounded)
}

/// k + `EXP_ROUNDER`, and r.
pub(crate) fn exp_reduce(x: f64) -> (f64, f64) {
    let rounded = x.mul_add(LOG2_E_HI, EXP_ROUNDER);
    let k = rounded - EXP_ROUNDER;
    (rounded, k.mul_add(-LN_2_LO, k.mul_add(-LN_2_HI, x)))
}

pub(crate) fn exp_near_zero(r: f64) -> f64 {
    1.0 + (r * r).mul_add(exp_tail(r), r)
}

/// y·2ᵏ. Two normal factors reach the subnormals and infinity with one rounding.
pub(crate) fn exp_scale(y: f64, rounded: f64) -> f64 {
    let both = rounded.to_bits();
    let first = both >> 1;
    y * f64::from_bits(first << 52) * f64::from_bits((both - first) << 52)
}
