//! Fused multiply-adds that round once on every processor.
//!
//! Where there is no such instruction, `mul_add` calls the platform's library. That of Rust and musl rounds a subnormal
//! `f32` twice, and those of Windows have further faults.

/// Whether every processor of the compilation target has the instruction.
const HAS_INSTRUCTION: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// Whether the platform's is exact for `f64`. Unlike the crate `libm`, it is then fast in a build without optimisation too.
const IS_EXACT_FOR_F64: bool = HAS_INSTRUCTION || cfg!(all(target_os = "linux", target_env = "gnu"));

/// `a * b + c`, rounded once.
#[inline]
pub fn fma_f64(a: f64, b: f64, c: f64) -> f64 {
    if IS_EXACT_FOR_F64 { a.mul_add(b, c) } else { libm::fma(a, b, c) }
}

/// `a * b + c`, rounded once.
#[inline]
pub fn fma_f32(a: f32, b: f32, c: f32) -> f32 {
    // The product of two `f32` is exact in an `f64`.
    if HAS_INSTRUCTION { a.mul_add(b, c) } else { sum_rounded_to_odd(f64::from(a) * f64::from(b), c.into()) as f32 }
}

/// `a + b` if that is exact, and otherwise its neighbour whose last bit is 1. Rounding that again, to a type that is at
/// least two bits shorter, is the same as rounding the exact sum.
#[inline]
fn sum_rounded_to_odd(a: f64, b: f64) -> f64 {
    // Knuth's two-sum. The error is NaN if the sum is not finite.
    let sum = a + b;
    let part_of_b = sum - a;
    let error = (a - (sum - part_of_b)) + (b - part_of_b);
    let is_inexact = error.abs() > 0.0;
    let went_away_from_zero = is_inexact && (error < 0.0) != (sum < 0.0);
    f64::from_bits((sum.to_bits() - u64::from(went_away_from_zero)) | u64::from(is_inexact))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each product is just short of half a step of the addend, so `f64` would round the sum onto a tie.
    #[test]
    fn a_sum_next_to_a_tie_is_rounded_once() {
        for bits in [0x0001_0001, 0x0001_0002, 0x0080_0001, 0x3f80_0001, 0x3f80_0002, 0xbf80_0001, 0x7f7f_ffff] {
            let addend = f32::from_bits(bits);
            let step = (addend - f32::from_bits(bits - 1)).abs();
            let scale = if step < 1.0 { 2f32.powi(60) } else { 1.0 };
            let a = (1.0 + f32::EPSILON) * (step * scale / 2.0);
            let b = (1.0 - f32::EPSILON) / scale;
            assert_eq!([fma_f32(a, b, addend), fma_f32(-a, b, addend)], [addend; 2], "{bits:#x}");
        }
    }

    #[test]
    fn zeros_and_infinities_keep_their_signs() {
        assert_eq!(fma_f32(-0.0, 1.0, -0.0).to_bits(), (-0f32).to_bits());
        assert_eq!(fma_f32(1.0, 1.0, -1.0).to_bits(), 0);
        assert_eq!(fma_f32(-1e-30, 1e-30, 0.0).to_bits(), (-0f32).to_bits());
        for fma in [fma_f64, libm::fma] {
            assert_eq!(fma(-1e-300, 1e-300, 0.0).to_bits(), (-0f64).to_bits());
        }
        assert_eq!(fma_f32(f32::MAX, f32::MAX, f32::NEG_INFINITY), f32::NEG_INFINITY);
        assert!(fma_f32(f32::INFINITY, 0.0, 1.0).is_nan());
    }
}
