//! NEON: four lanes, in two registers or in one.

use std::arch::aarch64::*;

use super::{Operations, Simd};

macro_rules! with_features {
    ($function:item) => {
        #[target_feature(enable = "neon")]
        $function
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Neon(());

/// Each lane as all ones or all zeros, in both widths. The compiler drops a width that nothing uses.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    wide: [uint64x2_t; 2],
    narrow: [uint32x4_t; 1],
}

registers! {
    F64: [float64x2_t; 2];
    F32: [float32x4_t; 1];
    U64: [uint64x2_t; 2];
    U32: [uint32x4_t; 1];
}

impl Simd for Neon {
    const LANES: usize = 4;

    type Mask = Mask;
    type F64 = F64;
    type F32 = F32;
    type U64 = U64;
    type U32 = U32;

    #[inline]
    unsafe fn new() -> Self {
        Neon(())
    }

    common_items!();

    methods! {
        fn mask(_: Neon, condition: bool) -> Mask { narrow_mask([vdupq_n_u32(u32::from(condition).wrapping_neg())]) }
        fn f64(_: Neon, number: f64) -> F64 { F64([vdupq_n_f64(number); 2]) }
        fn f32(_: Neon, number: f32) -> F32 { F32([vdupq_n_f32(number)]) }
        fn u64(_: Neon, number: u64) -> U64 { U64([vdupq_n_u64(number); 2]) }
        fn u32(_: Neon, number: u32) -> U32 { U32([vdupq_n_u32(number)]) }

        fn f32_to_f64(_: Neon, numbers: F32) -> F64 {
            F64([vcvt_f64_f32(vget_low_f32(numbers.0[0])), vcvt_high_f64_f32(numbers.0[0])])
        }
        fn f64_to_f32(_: Neon, numbers: F64) -> F32 {
            F32([vcvt_high_f32_f64(vcvt_f32_f64(numbers.0[0]), numbers.0[1])])
        }
        fn u64_to_f64(_: Neon, numbers: U64) -> F64 { F64(each!([0 1] vcvtq_f64_u64, numbers.0)) }
        fn i64_to_f64(_: Neon, numbers: U64) -> F64 {
            F64(each!([0 1] |half| vcvtq_f64_s64(vreinterpretq_s64_u64(half)), numbers.0))
        }
        fn u32_to_u64(_: Neon, numbers: U32) -> U64 {
            U64([vmovl_u32(vget_low_u32(numbers.0[0])), vmovl_high_u32(numbers.0[0])])
        }
        fn i32_to_u64(_: Neon, numbers: U32) -> U64 { U64(extend_sign(numbers.0[0])) }
        fn u64_to_u32(_: Neon, numbers: U64) -> U32 { U32([low_words(numbers.0)]) }

        fn unpack_bytes(_: Neon, bytes: u128) -> U32 { U32([vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes as u64))))]) }
        fn pack_bytes(_: Neon, numbers: U32) -> u128 {
            let bytes = vmovn_u16(vcombine_u16(vmovn_u32(numbers.0[0]), vdup_n_u16(0)));
            vget_lane_u64::<0>(vreinterpret_u64_u8(bytes)).into()
        }
    }

    #[inline(always)]
    unsafe fn gather_u64(self, first: *const u64, positions: U64, exists: Mask) -> U64 {
        // SAFETY: the caller vouches for the numbers.
        unsafe { self.gather_each(first, positions, exists) }
    }

    #[inline(always)]
    unsafe fn gather_u32(self, first: *const u32, positions: U64, exists: Mask) -> U32 {
        // SAFETY: the caller vouches for the numbers.
        unsafe { self.gather_each(first, positions, exists) }
    }
}

with_features! {
    /// The low 32 bits of each lane.
    #[inline]
    fn low_words([low, high]: [uint64x2_t; 2]) -> uint32x4_t {
        vmovn_high_u64(vmovn_u64(low), high)
    }
}

with_features! {
    #[inline]
    fn extend_sign(numbers: uint32x4_t) -> [uint64x2_t; 2] {
        let numbers = vreinterpretq_s32_u32(numbers);
        [vreinterpretq_u64_s64(vmovl_s32(vget_low_s32(numbers))), vreinterpretq_u64_s64(vmovl_high_s32(numbers))]
    }
}

with_features! {
    #[inline]
    fn wide_mask(wide: [uint64x2_t; 2]) -> Mask {
        Mask { wide, narrow: [low_words(wide)] }
    }
}

with_features! {
    #[inline]
    fn narrow_mask(narrow: [uint32x4_t; 1]) -> Mask {
        Mask { wide: extend_sign(narrow[0]), narrow }
    }
}

with_features! {
    /// NEON has no product of 64-bit lanes.
    #[inline]
    fn mul_u64(a: uint64x2_t, b: uint64x2_t) -> uint64x2_t {
        let low = vgetq_lane_u64::<0>(a).wrapping_mul(vgetq_lane_u64::<0>(b));
        let high = vgetq_lane_u64::<1>(a).wrapping_mul(vgetq_lane_u64::<1>(b));
        vcombine_u64(vcreate_u64(low), vcreate_u64(high))
    }
}

impl super::Mask for Mask {
    const LANES: usize = 4;

    methods! {
        fn bits(mask: Mask) -> u32 {
            let weights = vcombine_u32(vcreate_u32(1 | 2 << 32), vcreate_u32(4 | 8 << 32));
            vaddvq_u32(vandq_u32(mask.narrow[0], weights))
        }
    }
}

macro_rules! logic {
    ($($operator:ident::$method:ident = $wide:ident $narrow:ident),*) => {$(
        impl std::ops::$operator for Mask {
            type Output = Mask;

            methods! {
                fn $method(a: Mask, b: Mask) -> Mask {
                    Mask { wide: each!([0 1] $wide, a.wide, b.wide), narrow: each!([0] $narrow, a.narrow, b.narrow) }
                }
            }
        }
    )*};
}

logic!(BitAnd::bitand = vandq_u64 vandq_u32, BitOr::bitor = vorrq_u64 vorrq_u32, BitXor::bitxor = veorq_u64 veorq_u32);

impl std::ops::Not for Mask {
    type Output = Mask;

    methods! {
        fn not(a: Mask) -> Mask { a ^ Neon(()).mask(true) }
    }
}

operators!(F64 [0 1]: Add::add = vaddq_f64, Sub::sub = vsubq_f64, Mul::mul = vmulq_f64, Div::div = vdivq_f64);
vector!(F64 [0 1]: lane = f64, mask = wide_mask, wide, select = vbslq_f64, eq = vceqq_f64, lt = vcltq_f64, le = vcleq_f64);
float!(F64 [0 1]:
    bits = U64(vreinterpretq_u64_f64),
    mul_add = |a, b, c| vfmaq_f64(c, a, b),
    lesser = |a, b| vbslq_f64(vcltq_f64(a, b), a, b),
    greater = |a, b| vbslq_f64(vcgtq_f64(a, b), a, b),
    neg = vnegq_f64,
    abs = vabsq_f64,
    sqrt = vsqrtq_f64,
);

operators!(F32 [0]: Add::add = vaddq_f32, Sub::sub = vsubq_f32, Mul::mul = vmulq_f32, Div::div = vdivq_f32);
vector!(F32 [0]: lane = f32, mask = narrow_mask, narrow, select = vbslq_f32, eq = vceqq_f32, lt = vcltq_f32, le = vcleq_f32);
float!(F32 [0]:
    bits = U32(vreinterpretq_u32_f32),
    mul_add = |a, b, c| vfmaq_f32(c, a, b),
    lesser = |a, b| vbslq_f32(vcltq_f32(a, b), a, b),
    greater = |a, b| vbslq_f32(vcgtq_f32(a, b), a, b),
    neg = vnegq_f32,
    abs = vabsq_f32,
    sqrt = vsqrtq_f32,
);

// NEON shifts right by shifting left by a negative amount.
operators!(U64 [0 1]:
    Add::add = vaddq_u64,
    Sub::sub = vsubq_u64,
    Mul::mul = mul_u64,
    BitAnd::bitand = vandq_u64,
    BitOr::bitor = vorrq_u64,
    BitXor::bitxor = veorq_u64,
);
vector!(U64 [0 1]: lane = u64, mask = wide_mask, wide, select = vbslq_u64, eq = vceqq_u64, lt = vcltq_u64, le = vcleq_u64);
integer!(U64 [0 1]:
    float = F64(vreinterpretq_f64_u64),
    mask = wide_mask,
    shl = |a, amount| vshlq_u64(a, vreinterpretq_s64_u64(amount)),
    shr = |a, amount| vshlq_u64(a, vnegq_s64(vreinterpretq_s64_u64(amount))),
    shr_signed = |a, amount| {
        vreinterpretq_u64_s64(vshlq_s64(vreinterpretq_s64_u64(a), vnegq_s64(vreinterpretq_s64_u64(amount))))
    },
    lt_signed = |a, b| vcltq_s64(vreinterpretq_s64_u64(a), vreinterpretq_s64_u64(b)),
);

operators!(U32 [0]:
    Add::add = vaddq_u32,
    Sub::sub = vsubq_u32,
    Mul::mul = vmulq_u32,
    BitAnd::bitand = vandq_u32,
    BitOr::bitor = vorrq_u32,
    BitXor::bitxor = veorq_u32,
);
vector!(U32 [0]: lane = u32, mask = narrow_mask, narrow, select = vbslq_u32, eq = vceqq_u32, lt = vcltq_u32, le = vcleq_u32);
integer!(U32 [0]:
    float = F32(vreinterpretq_f32_u32),
    mask = narrow_mask,
    shl = |a, amount| vshlq_u32(a, vreinterpretq_s32_u32(amount)),
    shr = |a, amount| vshlq_u32(a, vnegq_s32(vreinterpretq_s32_u32(amount))),
    shr_signed = |a, amount| {
        vreinterpretq_u32_s32(vshlq_s32(vreinterpretq_s32_u32(a), vnegq_s32(vreinterpretq_s32_u32(amount))))
    },
    lt_signed = |a, b| vcltq_s32(vreinterpretq_s32_u32(a), vreinterpretq_s32_u32(b)),
);
