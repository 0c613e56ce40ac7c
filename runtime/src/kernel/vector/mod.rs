//! Whole-vector operations, in which generated code computes the rows of a tile side by side.
//!
//! Generated code is generic over [`Simd`]. Each operation here is an instruction or two of that instruction set, so the
//! code is vector code whatever the compiler can prove about it. Every operation gives each lane the bits of the scalar one.
//!
//! Integers are held as unsigned lanes of 32 or 64 bits, and only the operations that differ by sign have a signed form.
//! A `u8`, and the bits of a half, fill the low bits of a 32-bit lane.

#[macro_use]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod registers;

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod element;
#[cfg(target_arch = "aarch64")]
mod neon;
mod one_lane;
mod operations;
mod strips;
#[cfg(test)]
mod tests;
mod twice;

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

pub use element::Element;
pub(crate) use one_lane::OneFusedLane;
pub use one_lane::OneLane;
pub use operations::Operations;
pub use strips::Strips;
pub(crate) use twice::Twice;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx512::Avx512};

/// The vectors that every processor of the target has. Those of x86-64 lack fused multiply-adds, and so are of no use.
#[cfg(target_arch = "aarch64")]
pub(crate) type Baseline = neon::Neon;
#[cfg(not(target_arch = "aarch64"))]
pub(crate) type Baseline = OneLane;

/// The rows in a tile of vector code. The lanes of every instruction set divide it.
pub(crate) const VECTOR_LANES: usize = 8;

/// The most lanes in any vector.
const MOST_LANES: usize = 2 * VECTOR_LANES;

/// An instruction set. A value of it, or of one of its vectors, shows that the processor has those instructions.
pub trait Simd: Copy {
    /// The numbers in each of its vectors.
    const LANES: usize;

    /// Whether its code is compiled with an instruction for fused multiply-adds.
    const HAS_FMA: bool = true;

    /// A `bool` for each lane.
    type Mask: Mask;
    /// An `f64` for each lane.
    type F64: Float<Lane = f64, Mask = Self::Mask, Bits = Self::U64>;
    /// An `f32` for each lane.
    type F32: Float<Lane = f32, Mask = Self::Mask, Bits = Self::U32>;
    /// A 64-bit integer for each lane.
    type U64: Integer<Lane = u64, Mask = Self::Mask, Float = Self::F64>;
    /// An integer of up to 32 bits for each lane.
    type U32: Integer<Lane = u32, Mask = Self::Mask, Float = Self::F32>;

    /// The vectors that a tile of one row may use along its loops.
    type Along: Simd;

    /// The value that stands for it.
    ///
    /// # Safety
    ///
    /// The processor must have this instruction set.
    unsafe fn new() -> Self;

    /// The value that stands for [`Along`](Self::Along).
    fn along(self) -> Self::Along;

    /// Runs an `#[inline(always)]` closure as a function of its own, which is compiled for this instruction set.
    fn apart(self, part: impl FnOnce());

    /// The same numbers. The compiler is asked to compute those of each such call before those of the next.
    #[inline(always)]
    fn in_order(self, numbers: Self::F64) -> Self::F64 {
        numbers
    }

    /// The same condition in every lane.
    fn mask(self, condition: bool) -> Self::Mask;
    /// The same number in every lane.
    fn f64(self, number: f64) -> Self::F64;
    /// The same number in every lane.
    fn f32(self, number: f32) -> Self::F32;
    /// The same number in every lane.
    fn u64(self, number: u64) -> Self::U64;
    /// The same number in every lane.
    fn u32(self, number: u32) -> Self::U32;

    /// `as f64`.
    fn f32_to_f64(self, numbers: Self::F32) -> Self::F64;
    /// `as f32`.
    fn f64_to_f32(self, numbers: Self::F64) -> Self::F32;
    /// `as f64`.
    fn u64_to_f64(self, numbers: Self::U64) -> Self::F64;
    /// `as i64 as f64`.
    fn i64_to_f64(self, numbers: Self::U64) -> Self::F64;
    /// `as u64`.
    fn u32_to_u64(self, numbers: Self::U32) -> Self::U64;
    /// `as i32 as u64`.
    fn i32_to_u64(self, numbers: Self::U32) -> Self::U64;
    /// `as u32`.
    fn u64_to_u32(self, numbers: Self::U64) -> Self::U32;

    /// A lane from each of the low bytes of a word.
    fn unpack_bytes(self, bytes: u128) -> Self::U32;
    /// The low byte of each lane, as the low bytes of a word whose others are 0.
    fn pack_bytes(self, numbers: Self::U32) -> u128;

    /// `first[position]` in the lanes where `exists` holds, and 0 in the others.
    ///
    /// # Safety
    ///
    /// Those numbers must be readable.
    unsafe fn gather_u64(self, first: *const u64, positions: Self::U64, exists: Self::Mask) -> Self::U64;

    /// As [`gather_u64`](Self::gather_u64).
    ///
    /// # Safety
    ///
    /// Those numbers must be readable.
    unsafe fn gather_u32(self, first: *const u32, positions: Self::U64, exists: Self::Mask) -> Self::U32;
}

/// A `bool` for each lane.
pub trait Mask:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    /// How many lanes it has.
    const LANES: usize;

    /// A bit for each lane, the first lane lowest.
    fn bits(self) -> u32;

    /// Whether it holds in any lane.
    #[inline]
    fn any(self) -> bool {
        self.bits() != 0
    }

    /// Whether it holds in one lane.
    #[inline]
    fn holds_in(self, lane: usize) -> bool {
        self.bits() >> lane & 1 != 0
    }

    /// `a` where it holds, and `b` elsewhere.
    #[inline]
    fn select<V: Vector<Mask = Self>>(self, a: V, b: V) -> V {
        a.where_or(self, b)
    }

    /// `a` where it holds, and zero elsewhere. Every guarded derivative is one of these.
    #[inline]
    fn keep<V: Vector<Mask = Self>>(self, a: V) -> V {
        a.where_or_zero(self)
    }

    /// [`select`](Self::select) between two masks.
    #[inline(always)]
    fn select_mask(self, a: Self, b: Self) -> Self {
        (self & a) | (!self & b)
    }
}

/// A number for each lane. Arithmetic on integers wraps, and their comparisons are unsigned.
///
/// # Safety
///
/// It must have the bytes of an array of [`Simd::LANES`] lanes, and any such array must be a valid vector.
pub unsafe trait Vector: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    /// One of its numbers.
    type Lane: Copy + Default;
    /// What its comparisons give.
    type Mask: Copy;

    /// This vector where `mask` holds, and `otherwise` elsewhere.
    fn where_or(self, mask: Self::Mask, otherwise: Self) -> Self;
    /// This vector where `mask` holds, and zero elsewhere.
    fn where_or_zero(self, mask: Self::Mask) -> Self;
    /// `==`.
    fn eq(self, other: Self) -> Self::Mask;
    /// `<`.
    fn lt(self, other: Self) -> Self::Mask;
    /// `<=`.
    fn le(self, other: Self) -> Self::Mask;
}

/// A floating-point number for each lane.
pub trait Float: Vector + Div<Output = Self> + Neg<Output = Self> {
    /// The integers of the same size.
    type Bits;

    /// `self * factor + addend`, rounded once, in code that is compiled for `S`.
    fn fma<S: Simd>(self, factor: Self, addend: Self) -> Self;
    /// `if self < other { self } else { other }`.
    fn if_less_than(self, other: Self) -> Self;
    /// `if self > other { self } else { other }`.
    fn if_greater_than(self, other: Self) -> Self;
    /// The magnitudes.
    fn abs(self) -> Self;
    /// The square roots.
    fn sqrt(self) -> Self;
    /// The same bits as integers.
    fn to_bits(self) -> Self::Bits;
}

/// An integer for each lane. The amount of a shift is less than the width of a lane.
pub trait Integer: Vector + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {
    /// The floating-point numbers of the same size.
    type Float;

    /// `<<`.
    fn shl(self, amount: Self) -> Self;
    /// `>>`, which brings in zeros.
    fn shr(self, amount: Self) -> Self;
    /// `>>`, which copies the sign.
    fn shr_signed(self, amount: Self) -> Self;
    /// `<` between signed numbers.
    fn lt_signed(self, other: Self) -> Self::Mask;
    /// The same bits as floating-point numbers.
    fn to_float(self) -> Self::Float;
}

/// Makes the calling function align its stack to a cache line.
///
/// LLVM does so only for the sake of a variable, and not for the vectors that it spills. Each of those would then lie across
/// two lines, which can halve the speed of a long loop.
#[inline(always)]
pub(super) fn align_stack() {
    #[repr(align(64))]
    struct Line(#[allow(dead_code)] u8);
    std::hint::black_box(&mut Line(0));
}
