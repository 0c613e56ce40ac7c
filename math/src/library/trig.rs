//! Sine, cosine and tangent. One reduction serves every finite argument, since a second would be computed as well.

use super::*;
use rowjet_macros::derivative;

/// The sine.
#[derivative(x = cos(x))]
pub fn sin(x: f64) -> f64 {
    if x.abs() < TRIG_TINY { x } else { shifted_sine(x, 0) }
}

/// The cosine.
#[derivative(x = -sin(x))]
pub fn cos(x: f64) -> f64 {
    shifted_sine(x, 1)
}

/// The sine and the cosine.
#[inline(always)]
pub fn sin_cos(x: f64) -> (f64, f64) {
    (sin(x), cos(x))
}

/// The tangent.
#[derivative(x = tan(x) * tan(x) + 1.0)]
pub fn tan(x: f64) -> f64 {
    let (quadrant, r, r_low) = trig_reduce(x);
    let (sine, sine_low) = sin_near_zero(r, r_low);
    let (cosine, cosine_low) = cos_near_zero(r, r_low);
    let (top, top_low, bottom, bottom_low) =
        if quadrant & 1 == 0 { (sine, sine_low, cosine, cosine_low) } else { (-cosine, -cosine_low, sine, sine_low) };
    let inverse = 1.0 / (bottom + bottom_low);
    let quotient = (top + top_low) * inverse;
    let residual = quotient.mul_add(-bottom, top) + quotient.mul_add(-bottom_low, top_low);
    if x.abs() < TRIG_TINY { x } else { residual.mul_add(inverse, quotient) }
}

/// Below this, sin x and tan x round to x.
const TRIG_TINY: f64 = 1e-8;

/// sin(x + shift·π/2).
fn shifted_sine(x: f64, shift: u64) -> f64 {
    let (quadrant, r, r_low) = trig_reduce(x);
    let (sine, sine_low) = sin_near_zero(r, r_low);
    let (cosine, cosine_low) = cos_near_zero(r, r_low);
    let quadrant = quadrant.wrapping_add(shift);
    let value = if quadrant & 1 == 0 { sine + sine_low } else { cosine + cosine_low };
    if quadrant & 2 == 0 { value } else { -value }
}

/// sin(r + low) for |r| ≤ π/4, as a leading term and the rest.
fn sin_near_zero(r: f64, low: f64) -> (f64, f64) {
    let z = r * r;
    (r, (r * z).mul_add(sin_tail(z), low * z.mul_add(-0.5, 1.0)))
}

/// cos(r + low) for |r| ≤ π/4, as a leading term and the rest.
fn cos_near_zero(r: f64, low: f64) -> (f64, f64) {
    let z = r * r;
    let minus_half = -0.5 * r;
    let leading = minus_half.mul_add(r, 1.0);
    (leading, (z * z).mul_add(cos_tail(z), r.mul_add(-low, minus_half.mul_add(r, 1.0 - leading))))
}

/// x = n·π/2 + r, as a number whose last two bits are those of n, and r in two parts. r is NaN unless x is finite.
///
/// No double comes closer than 2^-62 quarter turns to a multiple of π/2, so x·2/π is needed modulo 4 to about 2^-116.
fn trig_reduce(x: f64) -> (u64, f64, f64) {
    // With x = y·2^(32j), y is below 2^54 and, unless j is 0, a multiple of 2^-30. So the multiples of 2^32 that the
    // table leaves out would add only whole turns.
    let j = (at_least(x.abs(), 8388608.0).to_bits() - (1045 << 52)) >> 57 & 31;
    let y = x * f64::from_bits((1023 << 52) - (j << 57));
    let row = (j << 2) as usize;
    let (first, first_low) = two_product(y, TWO_OVER_PI[row]);
    let (second, second_low) = two_product(y, TWO_OVER_PI[row + 1]);
    let (third, third_low) = two_product(y, TWO_OVER_PI[row + 2]);

    // `first` is below 2^85. Dropping its multiples of 2^36 brings the sum within reach of `ROUNDER`.
    let coarse = ROUNDER * 68719476736.0;
    let (middle, middle_low) = two_sum(first_low, second);
    let (turns, turns_low) = two_sum(first - ((first + coarse) - coarse), middle);
    let rounded = turns + ROUNDER;

    let small = [turns_low, middle_low, second_low, third];
    let mut high = turns - (rounded - ROUNDER);
    let mut low = y.mul_add(TWO_OVER_PI[row + 3], third_low);
    for index in 0..4 {
        let (sum, lost) = two_sum(high, small[index]);
        high = sum;
        low += lost;
    }
    let (r, r_low) = two_product(high, HALF_PI_HI);
    let (r, r_low) = ordered_sum(r, low.mul_add(HALF_PI_HI, high.mul_add(HALF_PI_LO, r_low)));
    (rounded.to_bits(), r, r_low)
}
