//! `exact.rs` in single precision.

use rowjet_macros::derivative;

/// [`min`](crate::min) in single precision.
#[derivative(
    a = if a < b || b.is_nan() { 1.0 } else if a == b { 0.5 } else { 0.0 },
    b = if b < a || a.is_nan() { 1.0 } else if a == b { 0.5 } else { 0.0 }
)]
#[inline(always)]
pub fn min_f32(a: f32, b: f32) -> f32 {
    if b < a || a.is_nan() { b } else { a }
}

/// [`max`](crate::max) in single precision.
#[derivative(
    a = if a > b || b.is_nan() { 1.0 } else if a == b { 0.5 } else { 0.0 },
    b = if b > a || a.is_nan() { 1.0 } else if a == b { 0.5 } else { 0.0 }
)]
#[inline(always)]
pub fn max_f32(a: f32, b: f32) -> f32 {
    if b > a || a.is_nan() { b } else { a }
}

/// [`clamp`](crate::clamp) in single precision.
#[derivative(
    x = if x < low || x > high || low == high { 0.0 } else if x == low || x == high { 0.5 } else { 1.0 },
    low = if x < low { 1.0 } else if x == low { 0.5 } else { 0.0 },
    high = if x > high { 1.0 } else if x == high { 0.5 } else { 0.0 }
)]
#[inline(always)]
pub fn clamp_f32(x: f32, low: f32, high: f32) -> f32 {
    at_most_f32(at_least_f32(x, low), high)
}

/// [`signum`](crate::signum) in single precision.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn signum_f32(x: f32) -> f32 {
    if x.is_nan() { x } else { times_sign_f32(1.0, x) }
}

/// [`copysign`](crate::copysign) in single precision.
#[derivative(x = if x == 0.0 { 0.0 } else { copysign_f32(signum_f32(x), sign) * signum_f32(x) }, sign = 0.0)]
#[inline(always)]
pub fn copysign_f32(x: f32, sign: f32) -> f32 {
    if sign.is_nan() { x.abs() } else { times_sign_f32(x.abs(), sign) }
}

/// [`recip`](crate::recip) in single precision.
#[inline(always)]
pub fn recip_f32(x: f32) -> f32 {
    1.0 / x
}

/// [`floor`](crate::floor) in single precision.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn floor_f32(x: f32) -> f32 {
    let nearest = times_sign_f32(nearest_even_f32(x.abs()), x);
    if nearest > x { nearest - 1.0 } else { nearest }
}

/// [`ceil`](crate::ceil) in single precision.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn ceil_f32(x: f32) -> f32 {
    -floor_f32(-x)
}

/// [`round`](crate::round) in single precision.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn round_f32(x: f32) -> f32 {
    let nearest = nearest_even_f32(x.abs());
    times_sign_f32(if x.abs() - nearest == 0.5 { nearest + 1.0 } else { nearest }, x)
}

/// [`trunc`](crate::trunc) in single precision.
#[derivative(x = 0.0)]
#[inline(always)]
pub fn trunc_f32(x: f32) -> f32 {
    let nearest = nearest_even_f32(x.abs());
    times_sign_f32(if nearest > x.abs() { nearest - 1.0 } else { nearest }, x)
}

/// [`fract`](crate::fract) in single precision.
#[inline(always)]
pub fn fract_f32(x: f32) -> f32 {
    x - trunc_f32(x)
}

pub(crate) fn nearest_even_f32(a: f32) -> f32 {
    let no_fraction = 1.0 / f32::EPSILON;
    if a < no_fraction { (a + no_fraction) - no_fraction } else { a }
}

pub(crate) fn times_sign_f32(x: f32, sign: f32) -> f32 {
    f32::from_bits(x.to_bits() ^ (sign.to_bits() & (1 << 31)))
}

pub(crate) fn at_most_f32(x: f32, limit: f32) -> f32 {
    if x > limit { limit } else { x }
}

pub(crate) fn at_least_f32(x: f32, limit: f32) -> f32 {
    if x < limit { limit } else { x }
}
