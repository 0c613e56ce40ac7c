//! Logarithms. Each writes x = 2ᵏ·(1 + f) with 1 + f in [√½, √2), and uses ln(1 + f) = 2·atanh(f/(2 + f)).

use super::*;
use rowjet_macros::derivative;

/// The natural logarithm.
#[derivative(x = 1.0 / x)]
pub fn ln(x: f64) -> f64 {
    let (k, m) = ln_reduce(x);
    ln_edges(x, ln_assemble(k, m - 1.0))
}

/// ln(1 + x).
#[derivative(x = 1.0 / (1.0 + x))]
pub fn ln_1p(x: f64) -> f64 {
    // For large x the sum loses nothing that matters, and 2⁻ᵏ may not be normal.
    let (k, m) = ln_reduce_normal(1.0 + x, 0.0);
    let f = if x < 1e18 { ln_reduce_sum(1.0, x).1 } else { m - 1.0 };
    if x == 0.0 { x } else { ln_edges(1.0 + x, ln_assemble(k, f)) }
}

/// The logarithm to base 2, exact at powers of two.
#[derivative(x = std::f64::consts::LOG2_E / x)]
pub fn log2(x: f64) -> f64 {
    let (k, m) = ln_reduce(x);
    let f = m - 1.0;
    let rest = ln_1p_rest(f, 0.0).mul_add(LOG2_E_HI, f * LOG2_E_LO);
    ln_edges(x, k + f.mul_add(LOG2_E_HI, rest))
}

/// The logarithm to base 10.
#[derivative(x = std::f64::consts::LOG10_E / x)]
pub fn log10(x: f64) -> f64 {
    let (k, m) = ln_reduce(x);
    let f = m - 1.0;
    let rest = ln_1p_rest(f, 0.0).mul_add(LOG10_E_HI, f.mul_add(LOG10_E_LO, k * LOG10_2_LO));
    ln_edges(x, k.mul_add(LOG10_2_HI, f.mul_add(LOG10_E_HI, rest)))
}

/// The logarithm to any base. It is inline so that the logarithm of a constant base folds.
#[derivative(x = over_power(1.0 / ln(base), x, 1), base = over_power(-log(x, base) / ln(base), base, 1))]
#[inline(always)]
pub fn log(x: f64, base: f64) -> f64 {
    let (top, top_low) = ln_extended(x);
    let (bottom, bottom_low) = ln_extended(base);
    let inverse = 1.0 / ln_edges(base, bottom + bottom_low);
    let quotient = ln_edges(x, top + top_low) * inverse;
    let residual = quotient.mul_add(-bottom, top) + quotient.mul_add(-bottom_low, top_low);
    if quotient.is_finite() && quotient != 0.0 { residual.mul_add(inverse, quotient) } else { quotient }
}

/// x·ln y, and zero where x is zero and y is not NaN.
#[derivative(x = ln(y), y = if x == 0.0 && y == 0.0 { 0.0 } else { over_power(x, y, 1) })]
#[inline(always)]
pub fn xlogy(x: f64, y: f64) -> f64 {
    if x == 0.0 && !y.is_nan() { 0.0 } else { x * ln(y) }
}

/// x/yⁿ for a constant n ≥ 0, one division at a time: yⁿ and 1/y leave the range before the quotient does.
#[derivative(x = over_power(1.0, y, n), y = -(n as f64) * over_power(x, y, n + 1))]
pub(crate) fn over_power(x: f64, y: f64, n: i32) -> f64 {
    let mut quotient = x;
    for _ in 0..n {
        quotient /= y;
    }
    quotient
}

const SQRT_HALF_BITS: u64 = 0x3fe6_a09e_667f_3bcd;
const ONE_BITS: u64 = 0x3ff0_0000_0000_0000;
const FRACTION_BITS: u64 = 0x000f_ffff_ffff_ffff;

/// k and 1 + f, for finite x > 0. They are finite for any other x too.
pub(crate) fn ln_reduce(x: f64) -> (f64, f64) {
    let subnormal = x < f64::MIN_POSITIVE;
    ln_reduce_normal(if subnormal { x * (1.0 / f64::EPSILON) } else { x }, if subnormal { 52.0 } else { 0.0 })
}

/// k − `excess` and 1 + f, for normal x > 0.
pub(crate) fn ln_reduce_normal(x: f64, excess: f64) -> (f64, f64) {
    // The offset makes the exponent field step at √2 instead of at 2.
    let bits = x.to_bits().wrapping_add(ONE_BITS - SQRT_HALF_BITS);
    let k = f64::from_bits((bits >> 52) | ROUNDER.to_bits()) - (ROUNDER + 1023.0 + excess);
    (k, f64::from_bits((bits & FRACTION_BITS) + SQRT_HALF_BITS))
}

/// k and f of a + b, which is normal and below 2^1022. With a = 1, f keeps the bits of b that the sum drops.
pub(crate) fn ln_reduce_sum(a: f64, b: f64) -> (f64, f64) {
    let bits = (a + b).to_bits().wrapping_add(ONE_BITS - SQRT_HALF_BITS);
    let scale = f64::from_bits((2 * ONE_BITS).wrapping_sub(bits & !FRACTION_BITS));
    (ln_reduce_normal(a + b, 0.0).0, b.mul_add(scale, a.mul_add(scale, -1.0)))
}

/// ln(1 + x) with `plus_one`, for x below 2^1022, and otherwise ln x. It costs one logarithm.
pub(crate) fn ln_either(x: f64, plus_one: bool) -> f64 {
    let (k, m) = ln_reduce(x);
    let (k, f) = if plus_one { ln_reduce_sum(1.0, x) } else { (k, m - 1.0) };
    ln_edges(if plus_one { 1.0 + x } else { x }, ln_assemble(k, f))
}

/// k·ln 2 + ln(1 + f).
pub(crate) fn ln_assemble(k: f64, f: f64) -> f64 {
    k.mul_add(LN_2_HI, f + ln_1p_rest(f, k * LN_2_LO))
}

/// ln(1 + f) − f + `extra`. Since 2s = f − s·f, the rounding of s touches only this small part.
pub(crate) fn ln_1p_rest(f: f64, extra: f64) -> f64 {
    let s = f / (2.0 + f);
    let z = s * s;
    s.mul_add(z.mul_add(ln_tail(z), -f), extra)
}

/// `ordinary` for finite x > 0, and otherwise what every logarithm gives.
pub(crate) fn ln_edges(x: f64, ordinary: f64) -> f64 {
    let positive = if x < f64::INFINITY { ordinary } else { x };
    let other = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    if x > 0.0 { positive } else { other }
}

/// ln x as a sum of two numbers, to about 64 bits, for finite x > 0.
pub(crate) fn ln_extended(x: f64) -> (f64, f64) {
    let (k, m) = ln_reduce(x);
    let f = m - 1.0;
    let s = f / (2.0 + f);
    // The error of s, times the slope 2/(1 − s²) of the series. 1/(2 + f) is (1 − s)/2.
    let (z, z_low) = two_product(s, s);
    let correction = (-s).mul_add(f, s.mul_add(-2.0, f)) * (1.0 - s) * z.mul_add(z, 1.0 + z);

    let (cube, cube_low) = two_product(z, s);
    let tail = ln_extended_tail(z);
    let factor = z.mul_add(tail, TWO_THIRDS_HI);
    let factor_low = z.mul_add(tail, TWO_THIRDS_HI - factor) + z_low.mul_add(tail, TWO_THIRDS_LO);
    let (term, term_low) = two_product(cube, factor);
    let term_low = cube.mul_add(factor_low, z_low.mul_add(s, cube_low).mul_add(factor, term_low));

    let (sum, first_low) = ordered_sum(k * LN_2_HI, s + s);
    let (sum, second_low) = ordered_sum(sum, term);
    (sum, k.mul_add(LN_2_LO, (first_low + second_low) + (term_low + correction)))
}
