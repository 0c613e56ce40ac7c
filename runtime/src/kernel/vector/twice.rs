//! Vectors of twice an instruction set's lanes, for rows of `f32`: eight of those leave half of a processor idle.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use super::{Float, Integer, Mask, Simd, Vector};

/// The lower lanes and the upper, of an instruction set, a vector or a mask.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Twice<T>(T, T);

/// Methods that are applied to each half, with the same half of each operand.
macro_rules! each_half {
    ($(fn $name:ident($($operand:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $operand: $ty)*) -> $result {
            Twice(self.0.$name($($operand.0),*), self.1.$name($($operand.1),*))
        }
    )*};
}

/// Methods that give both halves the same number.
macro_rules! both_halves {
    ($(fn $name:ident($ty:ty) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name(self, number: $ty) -> $result {
            let half = self.0.$name(number);
            Twice(half, half)
        }
    )*};
}

impl<S: Simd> Simd for Twice<S> {
    const LANES: usize = 2 * S::LANES;
    const HAS_FMA: bool = S::HAS_FMA;

    type Mask = Twice<S::Mask>;
    type F64 = Twice<S::F64>;
    type F32 = Twice<S::F32>;
    type U64 = Twice<S::U64>;
    type U32 = Twice<S::U32>;
    type Along = Self;

    #[inline(always)]
    unsafe fn new() -> Self {
        // SAFETY: the caller vouches for the processor.
        unsafe { Twice(S::new(), S::new()) }
    }

    #[inline(always)]
    fn along(self) -> Self {
        self
    }

    #[inline(always)]
    fn apart(self, part: impl FnOnce()) {
        self.0.apart(part)
    }

    both_halves! {
        fn mask(bool) -> Self::Mask;
        fn f64(f64) -> Self::F64;
        fn f32(f32) -> Self::F32;
        fn u64(u64) -> Self::U64;
        fn u32(u32) -> Self::U32;
    }

    each_half! {
        fn f32_to_f64(numbers: Self::F32) -> Self::F64;
        fn f64_to_f32(numbers: Self::F64) -> Self::F32;
        fn u64_to_f64(numbers: Self::U64) -> Self::F64;
        fn i64_to_f64(numbers: Self::U64) -> Self::F64;
        fn u32_to_u64(numbers: Self::U32) -> Self::U64;
        fn i32_to_u64(numbers: Self::U32) -> Self::U64;
        fn u64_to_u32(numbers: Self::U64) -> Self::U32;
    }

    #[inline(always)]
    fn unpack_bytes(self, bytes: u128) -> Self::U32 {
        Twice(self.0.unpack_bytes(bytes), self.1.unpack_bytes(bytes >> (8 * S::LANES)))
    }

    #[inline(always)]
    fn pack_bytes(self, numbers: Self::U32) -> u128 {
        self.0.pack_bytes(numbers.0) | self.1.pack_bytes(numbers.1) << (8 * S::LANES)
    }

    #[inline(always)]
    unsafe fn gather_u64(self, first: *const u64, positions: Self::U64, exists: Self::Mask) -> Self::U64 {
        // SAFETY: the caller vouches for the numbers.
        unsafe {
            Twice(self.0.gather_u64(first, positions.0, exists.0), self.1.gather_u64(first, positions.1, exists.1))
        }
    }

    #[inline(always)]
    unsafe fn gather_u32(self, first: *const u32, positions: Self::U64, exists: Self::Mask) -> Self::U32 {
        // SAFETY: the caller vouches for the numbers.
        unsafe {
            Twice(self.0.gather_u32(first, positions.0, exists.0), self.1.gather_u32(first, positions.1, exists.1))
        }
    }
}

impl<M: Mask> Mask for Twice<M> {
    const LANES: usize = 2 * M::LANES;

    #[inline(always)]
    fn bits(self) -> u32 {
        self.0.bits() | self.1.bits() << M::LANES
    }
}

// SAFETY: its halves lie one after the other, and have the same size.
unsafe impl<V: Vector> Vector for Twice<V> {
    type Lane = V::Lane;
    type Mask = Twice<V::Mask>;

    each_half! {
        fn where_or(mask: Self::Mask, otherwise: Self) -> Self;
        fn where_or_zero(mask: Self::Mask) -> Self;
        fn eq(other: Self) -> Self::Mask;
        fn lt(other: Self) -> Self::Mask;
        fn le(other: Self) -> Self::Mask;
    }
}

impl<V: Float> Float for Twice<V> {
    type Bits = Twice<V::Bits>;

    #[inline(always)]
    fn fma<S: Simd>(self, factor: Self, addend: Self) -> Self {
        Twice(self.0.fma::<S>(factor.0, addend.0), self.1.fma::<S>(factor.1, addend.1))
    }

    each_half! {
        fn if_less_than(other: Self) -> Self;
        fn if_greater_than(other: Self) -> Self;
        fn abs() -> Self;
        fn sqrt() -> Self;
        fn to_bits() -> Self::Bits;
    }
}

impl<V: Integer> Integer for Twice<V> {
    type Float = Twice<V::Float>;

    each_half! {
        fn shl(amount: Self) -> Self;
        fn shr(amount: Self) -> Self;
        fn shr_signed(amount: Self) -> Self;
        fn lt_signed(other: Self) -> Self::Mask;
        fn to_float() -> Self::Float;
    }
}

macro_rules! operators_of_halves {
    ($($operator:ident::$method:ident($($other:ident)?)),*) => {$(
        impl<T: $operator<Output = T>> $operator for Twice<T> {
            type Output = Self;

            each_half! {
                fn $method($($other: Self)?) -> Self;
            }
        }
    )*};
}

operators_of_halves!(Add::add(other), Sub::sub(other), Mul::mul(other), Div::div(other), Neg::neg());
operators_of_halves!(BitAnd::bitand(other), BitOr::bitor(other), BitXor::bitxor(other), Not::not());
