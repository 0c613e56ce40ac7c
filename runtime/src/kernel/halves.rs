//! Conversions between `f32` and the bits of halves, without branches so that loops over them vectorise.

const F32_FRACTION_BITS: u32 = 23;

/// How many more fraction bits an `f32` has than an `f16`.
const EXTRA_BITS: u32 = 13;

/// The difference between the exponent biases of `f32` and `f16`, in the position of an `f32`'s exponent.
const BIAS_DIFFERENCE: u32 = (127 - 15) << F32_FRACTION_BITS;

/// The same for the exponent of infinities and NaNs, which is all ones in both.
const INFINITY_DIFFERENCE: u32 = (255 - 31) << F32_FRACTION_BITS;

// The bits of some halves.
const F16_SIGN: u32 = 0x8000;
const F16_LEAST_NORMAL: u32 = 0x0400;
const F16_INFINITY: u32 = 0x7c00;
const F16_NAN: u32 = 0x7e00;
const BF16_NAN: u16 = 0x7fc0;

/// Widens exactly.
#[inline(always)]
pub fn f16_to_f32(bits: u16) -> f32 {
    let sign = (u32::from(bits) & F16_SIGN) << 16;
    let magnitude = u32::from(bits) & !F16_SIGN;
    let rebias = if magnitude >= F16_INFINITY { INFINITY_DIFFERENCE } else { BIAS_DIFFERENCE };
    let normal = (magnitude << EXTRA_BITS) + rebias;
    // A subnormal's bits count units of 2^-24, as do the low bits of an `f32` just above one half.
    let subnormal = (f32::from_bits(0.5f32.to_bits() + magnitude) - 0.5).to_bits();
    f32::from_bits(sign | if magnitude < F16_LEAST_NORMAL { subnormal } else { normal })
}

/// Rounds to nearest, ties to even.
#[inline(always)]
pub fn f32_to_f16(value: f32) -> u16 {
    let sign = value.to_bits() >> 16 & F16_SIGN;
    let magnitude = value.abs().to_bits();
    // Adding one half rounds to units of 2^-24, which are then the low bits of the sum.
    let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = round_off(magnitude, EXTRA_BITS).wrapping_sub(BIAS_DIFFERENCE) >> EXTRA_BITS;
    let is_subnormal = magnitude < (F16_LEAST_NORMAL << EXTRA_BITS) + BIAS_DIFFERENCE;
    let rounded = if is_subnormal { subnormal } else { normal.min(F16_INFINITY) };
    (sign | if value.is_nan() { F16_NAN } else { rounded }) as u16
}

/// Widens exactly: a `bf16` is the top half of an `f32`.
#[inline(always)]
pub fn bf16_to_f32(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// Rounds to nearest, ties to even.
#[inline(always)]
pub fn f32_to_bf16(value: f32) -> u16 {
    let rounded = round_off(value.to_bits(), 16) >> 16;
    if value.is_nan() { BF16_NAN } else { rounded as u16 }
}

/// Adds to `bits` what makes dropping its lowest `dropped` round to nearest, ties to even.
#[inline(always)]
fn round_off(bits: u32, dropped: u32) -> u32 {
    let just_under_half = (1 << (dropped - 1)) - 1;
    let is_odd = bits >> dropped & 1;
    bits.wrapping_add(just_under_half + is_odd)
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;

    fn same(a: f32, b: f32) -> bool {
        a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
    }

    #[test]
    fn agree_with_the_half_crate_around_every_half_and_every_tie() {
        for bits in 0..=u16::MAX {
            assert!(same(f16_to_f32(bits), f16::from_bits(bits).to_f32()), "{bits:#x}");
            assert!(same(bf16_to_f32(bits), bf16::from_bits(bits).to_f32()), "{bits:#x}");
            let tie = (f16_to_f32(bits) + f16_to_f32(bits.wrapping_add(1))) / 2.0;
            let centres = [f16_to_f32(bits), tie, 65520.0, bf16_to_f32(bits)].map(f32::to_bits);
            for centre in centres.into_iter().chain([centres[3] + 0x8000]) {
                for value in [centre.wrapping_sub(1), centre, centre.wrapping_add(1)].map(f32::from_bits) {
                    assert!(same(f16_to_f32(f32_to_f16(value)), f16::from_f32(value).to_f32()), "{value:e}");
                    assert!(same(bf16_to_f32(f32_to_bf16(value)), bf16::from_f32(value).to_f32()), "{value:e}");
                }
            }
        }
    }
}
