//! Single-precision versions of the functions that are worth twice the vector lanes. Each follows its double-precision
//! namesake, where the method is explained.

use super::*;
use rowjet_macros::derivative;

/// [`exp`] in single precision.
#[derivative(x = exp_f32(x))]
pub fn exp_f32(x: f32) -> f32 {
    let x = clamp_f32(x, -104.0, 89.0);
    let rounded = x.mul_add(LOG2_E_HI_F32, EXP_ROUNDER_F32);
    let k = rounded - EXP_ROUNDER_F32;
    exp_scale_f32(exp_near_zero_f32(k.mul_add(-LN_2_LO_F32, k.mul_add(-LN_2_HI_F32, x))), rounded)
}

/// [`exp2`] in single precision.
#[derivative(x = times_exp2_f32(std::f32::consts::LN_2, x))]
pub fn exp2_f32(x: f32) -> f32 {
    times_exp2_f32(1.0, x)
}

#[derivative(factor = 0.0, x = times_exp2_f32(factor * std::f32::consts::LN_2, x))]
fn times_exp2_f32(factor: f32, x: f32) -> f32 {
    let x = clamp_f32(x, -151.0, 133.0);
    let rounded = x + EXP_ROUNDER_F32;
    let fraction = x - (rounded - EXP_ROUNDER_F32);
    exp_scale_f32(factor * exp_near_zero_f32(fraction.mul_add(LN_2_HI_F32, fraction * LN_2_LO_F32)), rounded)
}

/// [`exp_m1`] in single precision.
#[derivative(x = exp_f32(x))]
pub fn exp_m1_f32(x: f32) -> f32 {
    let rounder = ROUNDER_F32 + 126.0;
    let bounded = clamp_f32(x, -20.0, 89.0);
    let rounded = bounded.mul_add(LOG2_E_HI_F32, rounder);
    let k = rounded - rounder;
    let high = k.mul_add(-LN_2_HI_F32, bounded);
    let low = k * -LN_2_LO_F32;
    let r = high + low;
    let scale = f32::from_bits(rounded.to_bits() << 23);
    let half = scale.mul_add((r * r).mul_add(exp_m1_tail_f32(r), low), scale.mul_add(high, scale - 0.5));
    if x.abs() < 1e-8 { x } else { half + half }
}

/// [`ln`] in single precision.
#[derivative(x = 1.0 / x)]
pub fn ln_f32(x: f32) -> f32 {
    let (k, f) = ln_reduce_f32(x);
    ln_edges_f32(x, ln_assemble_f32(k, f))
}

/// [`ln_1p`] in single precision.
#[derivative(x = 1.0 / (1.0 + x))]
pub fn ln_1p_f32(x: f32) -> f32 {
    let (k, f) = ln_reduce_normal_f32(1.0 + x, 0.0);
    let bits = (1.0 + x).to_bits().wrapping_add(ONE_BITS_F32 - SQRT_HALF_BITS_F32);
    let scale = f32::from_bits((2 * ONE_BITS_F32).wrapping_sub(bits & !FRACTION_BITS_F32));
    let f = if x < 1e9 { x.mul_add(scale, scale - 1.0) } else { f };
    if x == 0.0 { x } else { ln_edges_f32(1.0 + x, ln_assemble_f32(k, f)) }
}

/// [`log2`] in single precision.
#[derivative(x = std::f32::consts::LOG2_E / x)]
pub fn log2_f32(x: f32) -> f32 {
    let (k, f) = ln_reduce_f32(x);
    let rest = ln_1p_rest_f32(f, 0.0).mul_add(LOG2_E_HI_F32, f * LOG2_E_LO_F32);
    ln_edges_f32(x, k + f.mul_add(LOG2_E_HI_F32, rest))
}

/// [`log10`] in single precision.
#[derivative(x = std::f32::consts::LOG10_E / x)]
pub fn log10_f32(x: f32) -> f32 {
    let (k, f) = ln_reduce_f32(x);
    let rest = ln_1p_rest_f32(f, 0.0).mul_add(LOG10_E_HI_F32, f.mul_add(LOG10_E_LO_F32, k * LOG10_2_LO_F32));
    ln_edges_f32(x, k.mul_add(LOG10_2_HI_F32, f.mul_add(LOG10_E_HI_F32, rest)))
}

/// [`tanh`] in single precision.
#[derivative(x = tanh_d1_f32(x))]
pub fn tanh_f32(x: f32) -> f32 {
    let a = x.abs();
    let z = x * x;
    let e = exp_f32(-2.0 * a);
    times_sign_f32(if a < 0.7 { (a * z).mul_add(tanh_tail_f32(z), a) } else { (e / (1.0 + e)).mul_add(-2.0, 1.0) }, x)
}

/// [`tanh_d1`] in single precision.
#[derivative(x = -2.0 * tanh_f32(x) * tanh_d1_f32(x))]
pub fn tanh_d1_f32(x: f32) -> f32 {
    let e = exp_f32(-2.0 * x.abs());
    let share = e / (1.0 + e);
    4.0 * share.mul_add(-share, share)
}

/// [`softplus`] in single precision.
#[derivative(x = sigmoid_f32(x))]
pub fn softplus_f32(x: f32) -> f32 {
    let e = exp_f32(-x.abs());
    let (k, f): (f32, f32) = if e > std::f32::consts::SQRT_2 - 1.0 { (1.0, e.mul_add(0.5, -0.5)) } else { (0.0, e) };
    at_least_f32(x, 0.0) + k.mul_add(std::f32::consts::LN_2, ln_1p_rest_f32(f, f))
}

/// [`sigmoid`] in single precision.
#[derivative(x = sigmoid_d1_f32(x))]
pub fn sigmoid_f32(x: f32) -> f32 {
    let e = exp_f32(-x.abs());
    let upper = 1.0 / (1.0 + e);
    if x < 0.0 { e * upper } else { upper }
}

/// [`sigmoid_d1`] in single precision.
#[derivative(x = -tanh_f32(0.5 * x) * sigmoid_d1_f32(x))]
pub fn sigmoid_d1_f32(x: f32) -> f32 {
    let e = exp_f32(-x.abs());
    let upper = 1.0 / (1.0 + e);
    e * upper * upper
}

/// [`powi`] in single precision.
#[derivative(x = if n == 0 { 0.0 } else { monomial_f32(n as f32, x, n as i64 - 1) })]
#[inline(always)]
pub fn powi_f32(x: f32, n: i32) -> f32 {
    match n {
        0 => 1.0,
        1 => x,
        2 => x * x,
        3 => x * x * x,
        4 => (x * x) * (x * x),
        -1 => 1.0 / x,
        -2 => (1.0 / x) * (1.0 / x),
        _ => powi(x as f64, n) as f32,
    }
}

#[derivative(factor = 0.0, x = if n == 0 { 0.0 } else { monomial_f32(factor * n as f32, x, n - 1) })]
fn monomial_f32(factor: f32, x: f32, n: i64) -> f32 {
    let (base, count) = if n < 0 { (1.0 / x, -n) } else { (x, n) };
    let mut product = factor;
    for step in 0..6 {
        if step < count {
            product *= base;
        }
    }
    if count <= 6 { product } else { monomial(factor as f64, x as f64, n) as f32 }
}

const ROUNDER_F32: f32 = 1.5 / f32::EPSILON;
const EXP_ROUNDER_F32: f32 = ROUNDER_F32 + 254.0;
const SQRT_HALF_BITS_F32: u32 = 0x3f35_04f3;
const ONE_BITS_F32: u32 = 0x3f80_0000;
const FRACTION_BITS_F32: u32 = 0x007f_ffff;

fn exp_near_zero_f32(r: f32) -> f32 {
    1.0 + (r * r).mul_add(exp_tail_f32(r), r)
}

fn exp_scale_f32(y: f32, rounded: f32) -> f32 {
    let both = rounded.to_bits();
    let first = both >> 1;
    y * f32::from_bits(first << 23) * f32::from_bits((both - first) << 23)
}

fn ln_reduce_f32(x: f32) -> (f32, f32) {
    let subnormal = x < f32::MIN_POSITIVE;
    ln_reduce_normal_f32(if subnormal { x * (1.0 / f32::EPSILON) } else { x }, if subnormal { 23.0 } else { 0.0 })
}

fn ln_reduce_normal_f32(x: f32, excess: f32) -> (f32, f32) {
    let bits = x.to_bits().wrapping_add(ONE_BITS_F32 - SQRT_HALF_BITS_F32);
    let k = f32::from_bits((bits >> 23) | ROUNDER_F32.to_bits()) - (ROUNDER_F32 + 127.0 + excess);
    (k, f32::from_bits((bits & FRACTION_BITS_F32) + SQRT_HALF_BITS_F32) - 1.0)
}

fn ln_assemble_f32(k: f32, f: f32) -> f32 {
    k.mul_add(LN_2_HI_F32, f + ln_1p_rest_f32(f, k * LN_2_LO_F32))
}

fn ln_1p_rest_f32(f: f32, extra: f32) -> f32 {
    let s = f / (2.0 + f);
    let z = s * s;
    s.mul_add(z.mul_add(ln_tail_f32(z), -f), extra)
}

fn ln_edges_f32(x: f32, ordinary: f32) -> f32 {
    let positive = if x < f32::INFINITY { ordinary } else { x };
    let other = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    if x > 0.0 { positive } else { other }
}
