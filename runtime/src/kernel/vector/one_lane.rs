//! Vectors of one lane, which make the same generated code plain scalar code for any processor.

use std::hint::select_unpredictable;
use std::num::Wrapping;

use rowjet_abi::{fma_f32, fma_f64};

use super::{Float, Integer, Mask, Operations, Simd, Vector};

/// The instruction set of a tile of one row. `P` is what its code is compiled for.
#[derive(Clone, Copy, Debug)]
pub struct OneLane<P = Portable>(P);

/// One lane, with fused multiply-adds.
#[cfg(target_arch = "x86_64")]
pub(crate) type OneFusedLane = OneLane<super::Avx2>;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) type OneFusedLane = OneLane;

/// The compilation target's baseline.
#[derive(Clone, Copy, Debug)]
pub struct Portable;

/// The parts of [`Simd`] that even scalar code needs.
pub trait Processor: Copy {
    /// As for [`Simd::HAS_FMA`].
    const IS_FUSED: bool;

    /// Its vectors.
    type Vectors: Simd;

    fn vectors(self) -> Self::Vectors;

    /// # Safety
    ///
    /// As for [`Simd::new`].
    unsafe fn assume() -> Self;

    fn run_apart(self, part: impl FnOnce());
}

impl Processor for Portable {
    const IS_FUSED: bool = false;

    type Vectors = super::Baseline;

    #[inline(always)]
    fn vectors(self) -> Self::Vectors {
        // SAFETY: every processor of the target has its baseline.
        unsafe { super::Baseline::new() }
    }

    #[inline(always)]
    unsafe fn assume() -> Self {
        Portable
    }

    #[inline(never)]
    fn run_apart(self, part: impl FnOnce()) {
        part()
    }
}

impl<S: Simd> Processor for S {
    const IS_FUSED: bool = S::HAS_FMA;

    type Vectors = S;

    #[inline(always)]
    fn vectors(self) -> S {
        self
    }

    #[inline(always)]
    unsafe fn assume() -> Self {
        // SAFETY: the caller vouches for the processor.
        unsafe { S::new() }
    }

    #[inline(always)]
    fn run_apart(self, part: impl FnOnce()) {
        self.apart(part)
    }
}

/// Methods that an optimised build inlines before it does anything else.
macro_rules! inline {
    ($($method:item)*) => {$(
        #[inline(always)]
        $method
    )*};
}

impl<P: Processor> Simd for OneLane<P> {
    const LANES: usize = 1;
    const HAS_FMA: bool = P::IS_FUSED;

    type Mask = bool;
    type F64 = f64;
    type F32 = f32;
    type U64 = Wrapping<u64>;
    type U32 = Wrapping<u32>;
    type Along = P::Vectors;

    inline! {
        unsafe fn new() -> Self {
            // SAFETY: the caller vouches for the processor.
            OneLane(unsafe { P::assume() })
        }
        fn along(self) -> Self::Along { self.0.vectors() }
        fn apart(self, part: impl FnOnce()) { self.0.run_apart(part) }

        fn mask(self, condition: bool) -> bool { condition }
        fn f64(self, number: f64) -> f64 { number }
        fn f32(self, number: f32) -> f32 { number }
        fn u64(self, number: u64) -> Self::U64 { Wrapping(number) }
        fn u32(self, number: u32) -> Self::U32 { Wrapping(number) }

        fn f32_to_f64(self, number: f32) -> f64 { number as f64 }
        fn f64_to_f32(self, number: f64) -> f32 { number as f32 }
        fn u64_to_f64(self, number: Self::U64) -> f64 { number.0 as f64 }
        fn i64_to_f64(self, number: Self::U64) -> f64 { number.0 as i64 as f64 }
        fn u32_to_u64(self, number: Self::U32) -> Self::U64 { Wrapping(number.0 as u64) }
        fn i32_to_u64(self, number: Self::U32) -> Self::U64 { Wrapping(number.0 as i32 as u64) }
        fn u64_to_u32(self, number: Self::U64) -> Self::U32 { Wrapping(number.0 as u32) }

        fn unpack_bytes(self, bytes: u128) -> Self::U32 { Wrapping(bytes as u8 as u32) }
        fn pack_bytes(self, number: Self::U32) -> u128 { number.0 as u8 as u128 }

        unsafe fn gather_u64(self, first: *const u64, position: Self::U64, exists: bool) -> Self::U64 {
            // SAFETY: the caller vouches for the number.
            unsafe { self.gather_each(first, position, exists) }
        }
        unsafe fn gather_u32(self, first: *const u32, position: Self::U64, exists: bool) -> Self::U32 {
            // SAFETY: the caller vouches for the number.
            unsafe { self.gather_each(first, position, exists) }
        }
    }
}

impl Mask for bool {
    const LANES: usize = 1;

    inline! {
        fn bits(self) -> u32 { self as u32 }
        fn any(self) -> bool { self }
        fn select_mask(self, a: bool, b: bool) -> bool { select_unpredictable(self, a, b) }
    }
}

macro_rules! vector {
    ($($vector:ty: $lane:ty),*) => {$(
        // SAFETY: it is its one lane, or a transparent wrapper of that.
        unsafe impl Vector for $vector {
            type Lane = $lane;
            type Mask = bool;

            inline! {
                fn where_or(self, mask: bool, otherwise: Self) -> Self { select_unpredictable(mask, self, otherwise) }
                fn where_or_zero(self, mask: bool) -> Self { select_unpredictable(mask, self, Self::default()) }
                fn eq(self, other: Self) -> bool { self == other }
                fn lt(self, other: Self) -> bool { self < other }
                fn le(self, other: Self) -> bool { self <= other }
            }
        }
    )*};
}

vector!(f64: f64, f32: f32, Wrapping<u64>: u64, Wrapping<u32>: u32);

macro_rules! float_and_integer {
    ($float:ident, $unsigned:ident, $signed:ident, $fma:ident) => {
        impl Float for $float {
            type Bits = Wrapping<$unsigned>;

            inline! {
                fn fma<S: Simd>(self, factor: Self, addend: Self) -> Self {
                    if S::HAS_FMA { $float::mul_add(self, factor, addend) } else { $fma(self, factor, addend) }
                }
                fn if_less_than(self, other: Self) -> Self { select_unpredictable(self < other, self, other) }
                fn if_greater_than(self, other: Self) -> Self { select_unpredictable(self > other, self, other) }
                fn abs(self) -> Self { $float::abs(self) }
                fn sqrt(self) -> Self { $float::sqrt(self) }
                fn to_bits(self) -> Self::Bits { Wrapping($float::to_bits(self)) }
            }
        }

        impl Integer for Wrapping<$unsigned> {
            type Float = $float;

            inline! {
                fn shl(self, amount: Self) -> Self { Wrapping(self.0.wrapping_shl(amount.0 as u32)) }
                fn shr(self, amount: Self) -> Self { Wrapping(self.0.wrapping_shr(amount.0 as u32)) }
                fn shr_signed(self, amount: Self) -> Self {
                    Wrapping((self.0 as $signed).wrapping_shr(amount.0 as u32) as $unsigned)
                }
                fn lt_signed(self, other: Self) -> bool { (self.0 as $signed) < other.0 as $signed }
                fn to_float(self) -> $float { $float::from_bits(self.0) }
            }
        }
    };
}

float_and_integer!(f64, u64, i64, fma_f64);
float_and_integer!(f32, u32, i32, fma_f32);
