//! AVX-512: eight lanes, in one register of 64 bytes or of 32.

use std::arch::x86_64::*;

use super::Simd;

macro_rules! with_features {
    ($function:item) => {
        #[target_feature(enable = "avx2,fma,f16c,avx512f,avx512dq,avx512vl,avx512bw")]
        $function
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Avx512(());

#[derive(Clone, Copy, Debug)]
pub struct Mask {
    bits: [__mmask8; 1],
}

registers! {
    F64: [__m512d; 1];
    F32: [__m256; 1];
    U64: [__m512i; 1];
    U32: [__m256i; 1];
}

impl Simd for Avx512 {
    const LANES: usize = 8;

    type Mask = Mask;
    type F64 = F64;
    type F32 = F32;
    type U64 = U64;
    type U32 = U32;

    #[inline]
    unsafe fn new() -> Self {
        Avx512(())
    }

    common_items!();

    methods! {
        fn mask(_: Avx512, condition: bool) -> Mask { mask([u8::from(condition).wrapping_neg()]) }
        fn f64(_: Avx512, number: f64) -> F64 { F64([_mm512_set1_pd(number)]) }
        fn f32(_: Avx512, number: f32) -> F32 { F32([_mm256_set1_ps(number)]) }
        fn u64(_: Avx512, number: u64) -> U64 { U64([_mm512_set1_epi64(number as i64)]) }
        fn u32(_: Avx512, number: u32) -> U32 { U32([_mm256_set1_epi32(number as i32)]) }

        fn f32_to_f64(_: Avx512, numbers: F32) -> F64 { F64([_mm512_cvtps_pd(numbers.0[0])]) }
        fn f64_to_f32(_: Avx512, numbers: F64) -> F32 { F32([_mm512_cvtpd_ps(numbers.0[0])]) }
        fn u64_to_f64(_: Avx512, numbers: U64) -> F64 { F64([_mm512_cvtepu64_pd(numbers.0[0])]) }
        fn i64_to_f64(_: Avx512, numbers: U64) -> F64 { F64([_mm512_cvtepi64_pd(numbers.0[0])]) }
        fn u32_to_u64(_: Avx512, numbers: U32) -> U64 { U64([_mm512_cvtepu32_epi64(numbers.0[0])]) }
        fn i32_to_u64(_: Avx512, numbers: U32) -> U64 { U64([_mm512_cvtepi32_epi64(numbers.0[0])]) }
        fn u64_to_u32(_: Avx512, numbers: U64) -> U32 { U32([_mm512_cvtepi64_epi32(numbers.0[0])]) }

        fn unpack_bytes(_: Avx512, bytes: u128) -> U32 { U32([_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes as i64))]) }
        fn pack_bytes(_: Avx512, numbers: U32) -> u128 {
            _mm_cvtsi128_si64(_mm256_cvtepi32_epi8(numbers.0[0])) as u64 as u128
        }
    }

    #[inline(always)]
    unsafe fn gather_u64(self, first: *const u64, positions: U64, exists: Mask) -> U64 {
        let zeros = self.u64(0);
        // SAFETY: `self` exists, and the caller vouches for the numbers.
        U64([unsafe { _mm512_mask_i64gather_epi64::<8>(zeros.0[0], exists.bits[0], positions.0[0], first.cast()) }])
    }

    #[inline(always)]
    unsafe fn gather_u32(self, first: *const u32, positions: U64, exists: Mask) -> U32 {
        let zeros = self.u32(0);
        // SAFETY: `self` exists, and the caller vouches for the numbers.
        U32([unsafe { _mm512_mask_i64gather_epi32::<4>(zeros.0[0], exists.bits[0], positions.0[0], first.cast()) }])
    }
}

#[inline]
fn mask(bits: [__mmask8; 1]) -> Mask {
    Mask { bits }
}

impl super::Mask for Mask {
    const LANES: usize = 8;

    #[inline]
    fn bits(self) -> u32 {
        self.bits[0].into()
    }
}

/// Logic on masks. As operations on a byte, they would leave the mask registers.
macro_rules! logic {
    ($($operator:ident::$method:ident = $function:ident),*) => {$(
        impl std::ops::$operator for Mask {
            type Output = Mask;

            methods! {
                fn $method(a: Mask, b: Mask) -> Mask { mask([$function(a.bits[0], b.bits[0])]) }
            }
        }
    )*};
}

logic!(BitAnd::bitand = _kand_mask8, BitOr::bitor = _kor_mask8, BitXor::bitxor = _kxor_mask8);

impl std::ops::Not for Mask {
    type Output = Mask;

    methods! {
        fn not(a: Mask) -> Mask { mask([_knot_mask8(a.bits[0])]) }
    }
}

operators!(F64 [0]: Add::add = _mm512_add_pd, Sub::sub = _mm512_sub_pd, Mul::mul = _mm512_mul_pd, Div::div = _mm512_div_pd);
vector!(F64 [0]:
    lane = f64,
    mask = mask, bits,
    select = |mask, a, b| _mm512_mask_blend_pd(mask, b, a),
    eq = _mm512_cmp_pd_mask::<_CMP_EQ_OQ>,
    lt = _mm512_cmp_pd_mask::<_CMP_LT_OQ>,
    le = _mm512_cmp_pd_mask::<_CMP_LE_OQ>,
);
float!(F64 [0]:
    bits = U64(_mm512_castpd_si512),
    mul_add = _mm512_fmadd_pd,
    lesser = _mm512_min_pd,
    greater = _mm512_max_pd,
    neg = |a| _mm512_xor_pd(a, _mm512_set1_pd(-0.0)),
    abs = _mm512_abs_pd,
    sqrt = _mm512_sqrt_pd,
);

operators!(F32 [0]: Add::add = _mm256_add_ps, Sub::sub = _mm256_sub_ps, Mul::mul = _mm256_mul_ps, Div::div = _mm256_div_ps);
vector!(F32 [0]:
    lane = f32,
    mask = mask, bits,
    select = |mask, a, b| _mm256_mask_blend_ps(mask, b, a),
    eq = _mm256_cmp_ps_mask::<_CMP_EQ_OQ>,
    lt = _mm256_cmp_ps_mask::<_CMP_LT_OQ>,
    le = _mm256_cmp_ps_mask::<_CMP_LE_OQ>,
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

operators!(U64 [0]:
    Add::add = _mm512_add_epi64,
    Sub::sub = _mm512_sub_epi64,
    Mul::mul = _mm512_mullo_epi64,
    BitAnd::bitand = _mm512_and_si512,
    BitOr::bitor = _mm512_or_si512,
    BitXor::bitxor = _mm512_xor_si512,
);
vector!(U64 [0]:
    lane = u64,
    mask = mask, bits,
    select = |mask, a, b| _mm512_mask_blend_epi64(mask, b, a),
    eq = _mm512_cmpeq_epu64_mask,
    lt = _mm512_cmplt_epu64_mask,
    le = _mm512_cmple_epu64_mask,
);
integer!(U64 [0]:
    float = F64(_mm512_castsi512_pd),
    mask = mask,
    shl = _mm512_sllv_epi64,
    shr = _mm512_srlv_epi64,
    shr_signed = _mm512_srav_epi64,
    lt_signed = _mm512_cmplt_epi64_mask,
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
    mask = mask, bits,
    select = |mask, a, b| _mm256_mask_blend_epi32(mask, b, a),
    eq = _mm256_cmpeq_epu32_mask,
    lt = _mm256_cmplt_epu32_mask,
    le = _mm256_cmple_epu32_mask,
);
integer!(U32 [0]:
    float = F32(_mm256_castsi256_ps),
    mask = mask,
    shl = _mm256_sllv_epi32,
    shr = _mm256_srlv_epi32,
    shr_signed = _mm256_srav_epi32,
    lt_signed = _mm256_cmplt_epi32_mask,
);
