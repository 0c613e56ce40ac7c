//! The exact remainder of a division, in the same few operations for any quotient.
//!
//! With x = n·2ᵏ·u and y = m·u for integers n and m of 53 bits, it is (n·2ᵏ mod m)·u. The power comes from repeated
//! squaring modulo m. These are inline so that the work on a constant divisor folds.

use super::*;
use rowjet_macros::derivative;

/// `x % y`, which has the sign of `x`.
#[derivative(x = 1.0, y = -round((x - rem(x, y)) / y))]
#[inline(always)]
pub fn rem(x: f64, y: f64) -> f64 {
    let (n, x_exponent) = significand_and_exponent(x.abs());
    let (m, y_exponent) = significand_and_exponent(y.abs());
    let k = x_exponent.wrapping_sub(y_exponent) & 4095;

    // 2ᵏ = (2ʲ)³²·2ⁱ.
    let mut power = product_modulo(f64::from_bits(((k >> 5) + 1023) << 52), 1.0, m);
    for _ in 0..5 {
        power = product_modulo(power, power, m);
    }
    let start = product_modulo(n, f64::from_bits(((k & 31) + 1023) << 52), m);
    let residue = product_modulo(start, power, m);
    let residue = if residue < 0.0 { residue + m } else { residue };

    // The unit u may be far below the least number, so it is applied as two factors.
    let unit_exponents = y_exponent + (1023 - 52 - SUBNORMAL_SHIFT);
    let magnitude = exp_scale(residue.abs(), f64::from_bits(unit_exponents));
    if !x.is_finite() || y.is_nan() || y == 0.0 {
        f64::NAN
    } else if x.abs() < y.abs() {
        x
    } else {
        times_sign(magnitude, x)
    }
}

/// The remainder in [0, |y|].
#[inline(always)]
pub fn rem_euclid(x: f64, y: f64) -> f64 {
    let remainder = rem(x, y);
    if remainder < 0.0 { remainder + y.abs() } else { remainder }
}

/// `x %= y`.
#[inline(always)]
pub fn rem_assign(x: &mut f64, y: f64) {
    *x = rem(*x, y);
}

/// [`rem_assign`] in single precision.
#[inline(always)]
pub fn rem_assign_f32(x: &mut f32, y: f32) {
    *x = rem(*x as f64, y as f64) as f32;
}

/// A subnormal number times 2 to this power is normal.
const SUBNORMAL_SHIFT: u64 = 52;

/// For a > 0: its significand as an integer in [2^52, 2^53), and its biased exponent plus `SUBNORMAL_SHIFT`.
fn significand_and_exponent(a: f64) -> (f64, u64) {
    let is_subnormal = a < f64::MIN_POSITIVE;
    let bits = (if is_subnormal { a * (1.0 / f64::EPSILON) } else { a }).to_bits();
    let significand = f64::from_bits((bits & ((1 << 52) - 1)) | (1075 << 52));
    (significand, (bits >> 52) + if is_subnormal { 0 } else { SUBNORMAL_SHIFT })
}

/// a·b modulo m, in [−m/2, m/2], for integers with |a·b| ≤ m²/4. Every step is exact.
fn product_modulo(a: f64, b: f64, m: f64) -> f64 {
    let (high, low) = two_product(a, b);
    less_nearest_multiple(less_nearest_multiple(high, m) + low, m)
}

fn less_nearest_multiple(x: f64, m: f64) -> f64 {
    (x.mul_add(1.0 / m, ROUNDER) - ROUNDER).mul_add(-m, x)
}
