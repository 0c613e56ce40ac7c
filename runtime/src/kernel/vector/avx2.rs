//! AVX2: eight lanes, in two registers or in one. The two halves of a vector hide each other's latency.

use std::arch::asm;
use std::arch::x86_64::*;

use super::Simd;

macro_rules! with_features {
    ($function:item) => {
        #[target_feature(enable = "avx2,fma,f16c")]
        $function
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

/// Each lane as all ones or all zeros, in both widths. The compiler drops a width that nothing uses.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    wide: [__m256i; 2],
    narrow: [__m256i; 1],
}

registers! {
    F64: [__m256d; 2];
    F32: [__m256; 1];
    U64: [__m256i; 2];
    U32: [__m256i; 1];
}

/// The bits of 2^52, whose low 32 bits count ones, and of 2^84, whose low 32 bits count units of 2^32.
const LOW_HALF_EXPONENT: u64 = 0x433 << 52;
const HIGH_HALF_EXPONENT: u64 = 0x453 << 52;

impl Simd for Avx2 {
    const LANES: usize = 8;

    type Mask = Mask;
    type F64 = F64;
    type F32 = F32;
    type U64 = U64;
    type U32 = U32;

    #[inline]
    unsafe fn new() -> Self {
        Avx2(())
    }

    common_items!();

    methods! {
        fn in_order(_: Avx2, numbers: F64) -> F64 {
            let [mut low, mut high] = numbers.0;
            // SAFETY: there is no instruction. The compiler keeps such blocks in order, since it cannot know that.
            unsafe {
                asm!("/* {} {} */", inout(ymm_reg) low, inout(ymm_reg) high, options(nomem, nostack, preserves_flags));
            }
            F64([low, high])
        }

        fn mask(_: Avx2, condition: bool) -> Mask {
            let lanes = _mm256_set1_epi64x(-i64::from(condition));
            Mask { wide: [lanes; 2], narrow: [lanes] }
        }
        fn f64(_: Avx2, number: f64) -> F64 { F64([_mm256_set1_pd(number); 2]) }
        fn f32(_: Avx2, number: f32) -> F32 { F32([_mm256_set1_ps(number)]) }
        fn u64(_: Avx2, number: u64) -> U64 { U64([_mm256_set1_epi64x(number as i64); 2]) }
        fn u32(_: Avx2, number: u32) -> U32 { U32([_mm256_set1_epi32(number as i32)]) }

        fn f32_to_f64(_: Avx2, numbers: F32) -> F64 {
            let [numbers] = numbers.0;
            F64([_mm256_cvtps_pd(_mm256_castps256_ps128(numbers)), _mm256_cvtps_pd(_mm256_extractf128_ps::<1>(numbers))])
        }
        fn f64_to_f32(_: Avx2, numbers: F64) -> F32 {
            F32([_mm256_set_m128(_mm256_cvtpd_ps(numbers.0[1]), _mm256_cvtpd_ps(numbers.0[0]))])
        }
        fn u64_to_f64(_: Avx2, numbers: U64) -> F64 { F64([to_f64(numbers.0[0], 0), to_f64(numbers.0[1], 0)]) }
        fn i64_to_f64(_: Avx2, numbers: U64) -> F64 {
            F64([to_f64(numbers.0[0], 1 << 31), to_f64(numbers.0[1], 1 << 31)])
        }
        fn u32_to_u64(_: Avx2, numbers: U32) -> U64 { U64(each!([0 1] _mm256_cvtepu32_epi64, halves(numbers.0[0]))) }
        fn i32_to_u64(_: Avx2, numbers: U32) -> U64 { U64(each!([0 1] _mm256_cvtepi32_epi64, halves(numbers.0[0]))) }
        fn u64_to_u32(_: Avx2, numbers: U64) -> U32 { U32([low_words(numbers.0)]) }

        fn unpack_bytes(_: Avx2, bytes: u128) -> U32 { U32([_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes as i64))]) }
        fn pack_bytes(_: Avx2, numbers: U32) -> u128 {
            // Bytes 0, 4, 8 and 12 of each half go to its start.
            let [low, high] = halves(_mm256_shuffle_epi8(numbers.0[0], _mm256_set1_epi32(0x0c08_0400)));
            _mm_cvtsi128_si64(_mm_unpacklo_epi32(low, high)) as u64 as u128
        }
    }

    #[inline(always)]
    unsafe fn gather_u64(self, first: *const u64, positions: U64, exists: Mask) -> U64 {
        let [zeros, _] = self.u64(0).0;
        // SAFETY: `self` exists, and the caller vouches for the numbers.
        unsafe {
            U64([
                _mm256_mask_i64gather_epi64::<8>(zeros, first.cast(), positions.0[0], exists.wide[0]),
                _mm256_mask_i64gather_epi64::<8>(zeros, first.cast(), positions.0[1], exists.wide[1]),
            ])
        }
    }

    #[inline(always)]
    unsafe fn gather_u32(self, first: *const u32, positions: U64, exists: Mask) -> U32 {
        // SAFETY: `self` exists, and the caller vouches for the numbers.
        unsafe {
            let exists = halves(exists.narrow[0]);
            let low = _mm256_mask_i64gather_epi32::<4>(_mm_setzero_si128(), first.cast(), positions.0[0], exists[0]);
            let high = _mm256_mask_i64gather_epi32::<4>(_mm_setzero_si128(), first.cast(), positions.0[1], exists[1]);
            U32([_mm256_set_m128i(high, low)])
        }
    }
}

with_features! {
    #[inline]
    fn halves(register: __m256i) -> [__m128i; 2] {
        [_mm256_castsi256_si128(register), _mm256_extracti128_si256::<1>(register)]
    }
}

with_features! {
    /// The low 32 bits of each lane.
    #[inline]
    fn low_words([low, high]: [__m256i; 2]) -> __m256i {
        let interleaved = _mm256_shuffle_ps::<0b10_00_10_00>(_mm256_castsi256_ps(low), _mm256_castsi256_ps(high));
        _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_castps_si256(interleaved))
    }
}

with_features! {
    /// Converts each half of an integer exactly, so that their sum rounds once. `sign` is its high half's sign bit, or 0.
    #[inline]
    fn to_f64(numbers: __m256i, sign: u64) -> __m256d {
        let high_bits = HIGH_HALF_EXPONENT | sign;
        let high = _mm256_xor_si256(_mm256_srli_epi64::<32>(numbers), _mm256_set1_epi64x(high_bits as i64));
        let low = _mm256_blend_epi32::<0b1010_1010>(numbers, _mm256_set1_epi64x(LOW_HALF_EXPONENT as i64));
        let excess = f64::from_bits(high_bits) + f64::from_bits(LOW_HALF_EXPONENT);
        _mm256_add_pd(_mm256_sub_pd(_mm256_castsi256_pd(high), _mm256_set1_pd(excess)), _mm256_castsi256_pd(low))
    }
}

with_features! {
    #[inline]
    fn wide_mask(wide: [__m256i; 2]) -> Mask {
        Mask { wide, narrow: [low_words(wide)] }
    }
}

with_features! {
    #[inline]
    fn narrow_mask(narrow: [__m256i; 1]) -> Mask {
        Mask { wide: each!([0 1] _mm256_cvtepi32_epi64, halves(narrow[0])), narrow }
    }
}

with_features! {
    #[inline]
    fn not(a: __m256i) -> __m256i {
        _mm256_xor_si256(a, _mm256_set1_epi32(-1))
    }
}

with_features! {
    #[inline]
    fn lt_u64(a: __m256i, b: __m256i) -> __m256i {
        let sign = _mm256_set1_epi64x(i64::MIN);
        _mm256_cmpgt_epi64(_mm256_xor_si256(b, sign), _mm256_xor_si256(a, sign))
    }
}

with_features! {
    #[inline]
    fn le_u32(a: __m256i, b: __m256i) -> __m256i {
        _mm256_cmpeq_epi32(_mm256_min_epu32(a, b), a)
    }
}

with_features! {
    /// The low 64 bits of a product, from three products of 32-bit halves.
    #[inline]
    fn mul_u64(a: __m256i, b: __m256i) -> __m256i {
        let high_by_low = _mm256_mul_epu32(_mm256_srli_epi64::<32>(a), b);
        let low_by_high = _mm256_mul_epu32(a, _mm256_srli_epi64::<32>(b));
        _mm256_add_epi64(_mm256_mul_epu32(a, b), _mm256_slli_epi64::<32>(_mm256_add_epi64(high_by_low, low_by_high)))
    }
}

with_features! {
    #[inline]
    fn shr_i64(a: __m256i, amount: __m256i) -> __m256i {
        let sign = _mm256_cmpgt_epi64(_mm256_setzero_si256(), a);
        _mm256_xor_si256(_mm256_srlv_epi64(_mm256_xor_si256(a, sign), amount), sign)
    }
}

with_features! {
    #[inline]
    fn select_f64(mask: __m256i, a: __m256d, b: __m256d) -> __m256d {
        _mm256_blendv_pd(b, a, _mm256_castsi256_pd(mask))
    }
}

with_features! {
    #[inline]
    fn select_f32(mask: __m256i, a: __m256, b: __m256) -> __m256 {
        _mm256_blendv_ps(b, a, _mm256_castsi256_ps(mask))
    }
}

impl super::Mask for Mask {
    const LANES: usize = 8;

    methods! {
        fn bits(mask: Mask) -> u32 {
            let [low, high] = each!([0 1] |half| _mm256_movemask_pd(_mm256_castsi256_pd(half)), mask.wide);
            (low | high << 4) as u32
        }
    }
}

macro_rules! logic {
    ($($operator:ident::$method:ident = $function:ident),*) => {$(
        impl std::ops::$operator for Mask {
            type Output = Mask;

            methods! {
                fn $method(a: Mask, b: Mask) -> Mask {
                    Mask { wide: each!([0 1] $function, a.wide, b.wide), narrow: each!([0] $function, a.narrow, b.narrow) }
                }
            }
        }
    )*};
}

logic!(BitAnd::bitand = _mm256_and_si256, BitOr::bitor = _mm256_or_si256, BitXor::bitxor = _mm256_xor_si256);

impl std::ops::Not for Mask {
    type Output = Mask;

    methods! {
        fn not(a: Mask) -> Mask { Mask { wide: each!([0 1] not, a.wide), narrow: each!([0] not, a.narrow) } }
    }
}

operators!(F64 [0 1]: Add::add = _mm256_add_pd, Sub::sub = _mm256_sub_pd, Mul::mul = _mm256_mul_pd, Div::div = _mm256_div_pd);
vector!(F64 [0 1]:
    lane = f64,
    mask = wide_mask, wide,
    select = select_f64,
    keep = |mask, a| _mm256_and_pd(_mm256_castsi256_pd(mask), a),
    eq = |a, b| _mm256_castpd_si256(_mm256_cmp_pd::<_CMP_EQ_OQ>(a, b)),
    lt = |a, b| _mm256_castpd_si256(_mm256_cmp_pd::<_CMP_LT_OQ>(a, b)),
    le = |a, b| _mm256_castpd_si256(_mm256_cmp_pd::<_CMP_LE_OQ>(a, b)),
);
float!(F64 [0 1]:
    bits = U64(_mm256_castpd_si256),
    mul_add = _mm256_fmadd_pd,
    lesser = _mm256_min_pd,
    greater = _mm256_max_pd,
    neg = |a| _mm256_xor_pd(a, _mm256_set1_pd(-0.0)),
    abs = |a| _mm256_andnot_pd(_mm256_set1_pd(-0.0), a),
    sqrt = _mm256_sqrt_pd,
);

operators!(F32 [0]: Add::add = _mm256_add_ps, Sub::sub = _mm256_sub_ps, Mul::mul = _mm256_mul_ps, Div::div = _mm256_div_ps);
vector!(F32 [0]:
    lane = f32,
    mask = narrow_mask, narrow,
    select = select_f32,
    keep = |mask, a| _mm256_and_ps(_mm256_castsi256_ps(mask), a),
    eq = |a, b| _mm256_castps_si256(_mm256_cmp_ps::<_CMP_EQ_OQ>(a, b)),
    lt = |a, b| _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LT_OQ>(a, b)),
    le = |a, b| _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LE_OQ>(a, b)),
);
float!(F32 [0]:
    bits = U32(_mm256_castps_si256),
    mul_add = _mm256_fmadd_ps,
    lesser = _mm256_min_ps,
    greater = _mm256_max_ps,
    neg = |a| _mm256_xor_ps(a, _mm256_set1_ps(-0.0)),
    abs = |a| _mm256_andnot_ps(_mm256_set1_ps(-0.0), a),
    sqrt = _mm256_sqrt_ps,
);

operators!(U64 [0 1]:
    Add::add = _mm256_add_epi64,
    Sub::sub = _mm256_sub_epi64,
    Mul::mul = mul_u64,
    BitAnd::bitand = _mm256_and_si256,
    BitOr::bitor = _mm256_or_si256,
    BitXor::bitxor = _mm256_xor_si256,
);
vector!(U64 [0 1]:
    lane = u64,
    mask = wide_mask, wide,
    select = |mask, a, b| _mm256_castpd_si256(select_f64(mask, _mm256_castsi256_pd(a), _mm256_castsi256_pd(b))),
    keep = _mm256_and_si256,
    eq = _mm256_cmpeq_epi64,
    lt = lt_u64,
    le = |a, b| not(lt_u64(b, a)),
);
integer!(U64 [0 1]:
    float = F64(_mm256_castsi256_pd),
    mask = wide_mask,
    shl = _mm256_sllv_epi64,
    shr = _mm256_srlv_epi64,
    shr_signed = shr_i64,
    lt_signed = |a, b| _mm256_cmpgt_epi64(b, a),
);

operators!(U32 [0]:
    Add::add = _mm256_add_epi32,
    Sub::sub = _mm256_sub_epi32,
    Mul::mul = _mm256_mullo_epi32,
    BitAnd::bitand = _mm256_and_si256,
    BitOr::bitor = _mm256_or_si256,
    BitXor::bitxor = _mm256_xor_si256,
);
vector!(U32 [0]:
    lane = u32,
    mask = narrow_mask, narrow,
    select = |mask, a, b| _mm256_castps_si256(select_f32(mask, _mm256_castsi256_ps(a), _mm256_castsi256_ps(b))),
    keep = _mm256_and_si256,
    eq = _mm256_cmpeq_epi32,
    lt = |a, b| not(le_u32(b, a)),
    le = le_u32,
);
integer!(U32 [0]:
    float = F32(_mm256_castsi256_ps),
    mask = narrow_mask,
    shl = _mm256_sllv_epi32,
    shr = _mm256_srlv_epi32,
    shr_signed = _mm256_srav_epi32,
    lt_signed = |a, b| _mm256_cmpgt_epi32(b, a),
);
