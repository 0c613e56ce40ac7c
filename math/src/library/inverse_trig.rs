//! The inverse sine and cosine, and the inverse hyperbolic functions.

use super::*;
use rowjet_macros::derivative;

/// The inverse sine.
#[derivative(x = asin_d1(x))]
pub fn asin(x: f64) -> f64 {
    let (s, rest) = reduced_arcsine(x.abs());
    let outer = s.mul_add(-2.0, HALF_PI_HI) + rest.mul_add(-2.0, HALF_PI_LO);
    times_sign(if x.abs() <= 0.5 { s + rest } else { outer }, x)
}

/// The inverse cosine.
#[derivative(x = -asin_d1(x))]
pub fn acos(x: f64) -> f64 {
    let (s, rest) = reduced_arcsine(x.abs());
    if x.abs() <= 0.5 {
        HALF_PI_HI - (x + (times_sign(rest, x) - HALF_PI_LO))
    } else if x > 0.0 {
        2.0 * (s + rest)
    } else {
        2.0 * (HALF_PI_HI - (s + (rest - HALF_PI_LO)))
    }
}

/// The first derivative of [`asin`].
#[derivative(x = x * asin_d1(x) * asin_d1(x) * asin_d1(x))]
pub fn asin_d1(x: f64) -> f64 {
    1.0 / x.mul_add(-x, 1.0).sqrt()
}

/// The inverse hyperbolic sine.
#[derivative(x = inverse_root(x, 1.0, 0))]
pub fn asinh(x: f64) -> f64 {
    if x.abs() < ODD_TINY || !x.is_finite() { x } else { times_sign(ln_plus_root(x.abs(), 1.0), x) }
}

/// The inverse hyperbolic cosine.
#[derivative(x = inverse_root(x, -1.0, 0))]
pub fn acosh(x: f64) -> f64 {
    if x > 1.0 {
        if x == f64::INFINITY { x } else { ln_plus_root(x, -1.0) }
    } else if x == 1.0 {
        0.0
    } else {
        f64::NAN
    }
}

/// The inverse hyperbolic tangent.
#[derivative(x = atanh_d1(x))]
pub fn atanh(x: f64) -> f64 {
    // It is ln(1 + q)/2 for q = 2a/(1 − a), which comes in two parts.
    let a = x.abs();
    let (gap, gap_low) = ordered_sum(1.0, -a);
    let inverse = 1.0 / gap;
    let q = (a + a) * inverse;
    let q_low = q.mul_add(-gap_low, q.mul_add(-gap, a + a)) * inverse;
    let (sum, lost) = two_sum(1.0, q);
    let (k, f) = ln_reduce_sum(sum, lost + q_low);
    let edge = if a == 1.0 { f64::INFINITY } else { f64::NAN };
    if a < ODD_TINY { x } else { times_sign(if a < 1.0 { 0.5 * ln_assemble(k, f) } else { edge }, x) }
}

/// The first derivative of [`atanh`].
#[derivative(x = 2.0 * x * atanh_d1(x) * atanh_d1(x))]
pub fn atanh_d1(x: f64) -> f64 {
    1.0 / x.mul_add(-x, 1.0)
}

/// Below this, asinh x and atanh x round to x.
const ODD_TINY: f64 = 1e-8;

/// Above this, √(x² ± 1) rounds to |x|.
const ROOT_HUGE: f64 = 1e9;

/// s and asin(s) − s, where s is `a` up to ½ and √((1 − a)/2) beyond: there asin a = π/2 − 2·asin s.
fn reduced_arcsine(a: f64) -> (f64, f64) {
    let z = if a <= 0.5 { a * a } else { a.mul_add(-0.5, 0.5) };
    let s = if a <= 0.5 { a } else { z.sqrt() };
    (s, s * z * asin_tail(z))
}

/// ln(a + √(a² + offset)) for finite a > 0 and an offset of ±1. The argument of the logarithm comes in two parts.
fn ln_plus_root(a: f64, offset: f64) -> f64 {
    let (square, square_low) = two_product(a, a);
    let (radicand, radicand_low) = two_sum(square, offset);
    let root = a.mul_add(a, offset).sqrt();
    let root_low = (root.mul_add(-root, radicand) + (radicand_low + square_low)) / (root + root);
    let (sum, lost) = two_sum(a, root);
    // For huge a the sum is 2a, which may overflow, so it is taken as 2³·a/4.
    let (high, low, doublings): (f64, f64, f64) =
        if a > ROOT_HUGE { (0.25 * a, 0.0, 3.0) } else { (sum, lost + root_low, 0.0) };
    let (k, f) = ln_reduce_sum(high, low);
    ln_assemble(k + doublings, f)
}

/// Derivative n of r = 1/√(x² + offset), for an offset of ±1. It is (−1)ⁿ·n!·Pₙ(x·r)·rⁿ⁺¹, with Legendre's Pₙ.
#[derivative(x = inverse_root(x, offset, n + 1), offset = 0.0)]
fn inverse_root(x: f64, offset: f64, n: i32) -> f64 {
    let is_huge = x.abs() > ROOT_HUGE;
    let r = 1.0 / if is_huge { x.abs() } else { x.mul_add(x, offset).sqrt() };
    // The cap matters only where r is infinite.
    let cosine = if is_huge { times_sign(1.0, x) } else { at_most(x * r, ROOT_HUGE) };
    let mut previous = 0.0;
    let mut derivative = 1.0;
    for step in 0..n {
        let k = step as f64;
        let next = (-(2.0 * k + 1.0) * cosine).mul_add(derivative, -(k * k) * previous);
        previous = derivative;
        derivative = next;
    }
    for _ in 0..n + 1 {
        derivative *= r;
    }
    derivative
}
