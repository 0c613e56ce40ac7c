//! The few vector operations that a pass needs. The compiler does not reliably find them in a tile of accumulators.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::array::from_fn;

/// A SIMD vector of `f64`.
///
/// Only making one is unsafe. Once a vector exists, the processor is known to have its instructions.
pub(in crate::model) trait Vector: Copy {
    const LEN: usize;

    /// The first numbers of a slice.
    ///
    /// # Safety
    ///
    /// The processor must have this vector's instructions.
    unsafe fn load(numbers: &[f64]) -> Self;

    /// One number in every lane.
    ///
    /// # Safety
    ///
    /// The processor must have this vector's instructions.
    unsafe fn splat(number: f64) -> Self;

    fn mul(self, other: Self) -> Self;

    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// The same for single numbers, in code that is compiled for this vector's instructions.
    #[inline(always)]
    fn fma(number: f64, factor: f64, addend: f64) -> f64 {
        number.mul_add(factor, addend)
    }

    /// Writes the first numbers of a slice.
    fn store(self, numbers: &mut [f64]);
}

/// The portable vector, for any processor.
impl Vector for [f64; 4] {
    const LEN: usize = 4;

    #[inline(always)]
    unsafe fn load(numbers: &[f64]) -> Self {
        [numbers[0], numbers[1], numbers[2], numbers[3]]
    }

    #[inline(always)]
    unsafe fn splat(number: f64) -> Self {
        [number; 4]
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        from_fn(|lane| self[lane] * other[lane])
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        let fused = |lane: usize| Self::fma(self[lane], factor[lane], addend[lane]);
        [fused(0), fused(1), fused(2), fused(3)]
    }

    #[inline(always)]
    fn fma(number: f64, factor: f64, addend: f64) -> f64 {
        rowjet_abi::fma_f64(number, factor, addend)
    }

    #[inline(always)]
    fn store(self, numbers: &mut [f64]) {
        numbers[..4].copy_from_slice(&self);
    }
}

#[cfg(target_arch = "x86_64")]
macro_rules! vector {
    ($ty:ty, $len:literal, $load:ident, $splat:ident, $mul:ident, $mul_add:ident, $store:ident) => {
        impl Vector for $ty {
            const LEN: usize = $len;

            #[inline(always)]
            unsafe fn load(numbers: &[f64]) -> Self {
                // SAFETY: the slice is long enough, and the caller vouches for the instruction.
                unsafe { $load(numbers[..$len].as_ptr()) }
            }

            #[inline(always)]
            unsafe fn splat(number: f64) -> Self {
                // SAFETY: the caller vouches for the instruction.
                unsafe { $splat(number) }
            }

            #[inline(always)]
            fn mul(self, other: Self) -> Self {
                // SAFETY: the processor has the instructions of a vector that exists.
                unsafe { $mul(self, other) }
            }

            #[inline(always)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                // SAFETY: the processor has the instructions of a vector that exists.
                unsafe { $mul_add(self, factor, addend) }
            }

            #[inline(always)]
            fn store(self, numbers: &mut [f64]) {
                // SAFETY: the slice is long enough, and the processor has the instructions of a vector that exists.
                unsafe { $store(numbers[..$len].as_mut_ptr(), self) }
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
vector!(__m256d, 4, _mm256_loadu_pd, _mm256_set1_pd, _mm256_mul_pd, _mm256_fmadd_pd, _mm256_storeu_pd);
#[cfg(target_arch = "x86_64")]
vector!(__m512d, 8, _mm512_loadu_pd, _mm512_set1_pd, _mm512_mul_pd, _mm512_fmadd_pd, _mm512_storeu_pd);
