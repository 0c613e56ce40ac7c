//! Functions whose result is exact or a single rounding. All are expanded in place.

use rowjet_macros::derivative;

/// The smaller operand: the first at a tie (so also of two zeros), and the other one if either is NaN.
#[derivative(
    a = if a < b || b.is_nan() { 1.0 } else if a == b { 0.5 } else { 0.0 },
    b = if b < a || a.is_nan() { 1.0 } else if a == b { 0.5 } else { 0.0 }
)]
#[inline(always)]
pub fn min(a: f64, b: f64) -> f64 {
    if b < a || a.is_nan() { b } else { a }
}

/// The larger operand: the first at a tie (so also of two zeros), and the other one if either is NaN.
#[derivative(
    a = if a > b || b.is_nan() { 1.0 } else if a == b { 0.5 } else { 0.0 },
    b = if b > a || a.is_nan() { 1.0 } else if a == b { 0.5 } else { 0.0 }
)]
#[inline(always)]
pub fn max(a: f64, b: f64) -> f64 {
    if b > a || a.is_nan() { b } else { a }
}

/// The nearest number to `x` in [low, high], or NaN if `x` is. The generator refuses a row unless low ≤ high.
#[derivative(
    x = if x < low || x > high || low == high { 0.0 } else if x == low || x == high { 0.5 } else { 1.0 },
    low = if x < low { 1.0 } else if x == low { 0.5 } else { 0.0 },
    high = if x > high { 1.0 } else if x == high { 0.5 } else { 0.0 }
)]
#[inline(always)]
pub fn clamp(x: f64, low: f64, high: f64) -> f64 {
    at_most(at_least(x, low), high)
}

/// 1 with the sign of `x`, or NaN.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn signum(x: f64) -> f64 {
    if x.is_nan() { x } else { times_sign(1.0, x) }
}

/// The magnitude of `x` with the sign of `sign`. Every NaN counts as positive, because machines disagree on its sign.
#[derivative(x = if x == 0.0 { 0.0 } else { copysign(signum(x), sign) * signum(x) }, sign = 0.0)]
#[inline(always)]
pub fn copysign(x: f64, sign: f64) -> f64 {
    if sign.is_nan() { x.abs() } else { times_sign(x.abs(), sign) }
}

/// 1/x.
#[inline(always)]
pub fn recip(x: f64) -> f64 {
    1.0 / x
}

/// The largest integer not above `x`.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn floor(x: f64) -> f64 {
    let nearest = times_sign(nearest_even(x.abs()), x);
    if nearest > x { nearest - 1.0 } else { nearest }
}

/// The smallest integer not below `x`.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn ceil(x: f64) -> f64 {
    -floor(-x)
}

/// The nearest integer, with halves going away from zero.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn round(x: f64) -> f64 {
    let nearest = nearest_even(x.abs());
    times_sign(if x.abs() - nearest == 0.5 { nearest + 1.0 } else { nearest }, x)
}

/// The integer part.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn trunc(x: f64) -> f64 {
    let nearest = nearest_even(x.abs());
    times_sign(if nearest > x.abs() { nearest - 1.0 } else { nearest }, x)
}

/// What [`trunc`] leaves out.
#[inline(always)]
pub fn fract(x: f64) -> f64 {
    x - trunc(x)
}

/// The integer nearest to `a` ≥ 0, with halves going to the even one.
pub(crate) fn nearest_even(a: f64) -> f64 {
    let no_fraction = 1.0 / f64::EPSILON;
    if a < no_fraction { (a + no_fraction) - no_fraction } else { a }
}

/// `x`, negated if the sign bit of `sign` is set. The caller sees to it that a NaN `sign` comes with a NaN `x`.
pub(crate) fn times_sign(x: f64, sign: f64) -> f64 {
    f64::from_bits(x.to_bits() ^ (sign.to_bits() & (1 << 63)))
}

/// Keeps a NaN `x`, and is one instruction on x86.
pub(crate) fn at_most(x: f64, limit: f64) -> f64 {
    if x > limit { limit } else { x }
}

/// Keeps a NaN `x`, and is one instruction on x86.
pub(crate) fn at_least(x: f64, limit: f64) -> f64 {
    if x < limit { limit } else { x }
}
