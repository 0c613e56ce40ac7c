//! Conversions between `f32` and the bits of halves, without branches so that loops over them vectorise.

/// Widens exactly.
#[inline(always)]
pub fn f16_to_f32(bits: u16) -> f32 {
    let (sign, magnitude) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff));
    let rebiased = (magnitude << 13) + if magnitude >= 0x7c00 { 224 << 23 } else { 112 << 23 };
    // A subnormal's bits count units of 2^-24, as do the low bits of a number next to one half.
    let subnormal = (f32::from_bits(0.5f32.to_bits() + magnitude) - 0.5).to_bits();
    f32::from_bits(sign | if magnitude < 0x0400 { subnormal } else { rebiased })
}

/// Rounds to nearest, ties to even.
#[inline(always)]
pub fn f32_to_f16(value: f32) -> u16 {
    let (sign, magnitude) = (value.to_bits() >> 16 & 0x8000, value.abs().to_bits());
    let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = (magnitude + 0x0fff + (magnitude >> 13 & 1)).wrapping_sub(112 << 23) >> 13;
    let finite = if magnitude < 113 << 23 { subnormal } else { normal.min(0x7c00) };
    (sign | if value.is_nan() { 0x7e00 } else { finite }) as u16
}

/// Widens exactly.
#[inline(always)]
pub fn bf16_to_f32(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// Rounds to nearest, ties to even.
#[inline(always)]
pub fn f32_to_bf16(value: f32) -> u16 {
    let rounded = value.to_bits().wrapping_add(0x7fff + (value.to_bits() >> 16 & 1)) >> 16;
    if value.is_nan() { 0x7fc0 } else { rounded as u16 }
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
