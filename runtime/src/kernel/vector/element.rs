//! The types of numbers in memory, and the vectors that hold them.

use super::{Integer, Operations, Simd, Vector};

/// A type of number in a column, a table or a slot of scratch memory.
///
/// # Safety
///
/// If it is as large as its lane, it must have the same bits.
pub unsafe trait Element: Copy + Default {
    /// The type of a lane that holds one.
    type Lane: Copy + Default;
    /// The vector of those lanes.
    type Vector<S: Simd>: Vector<Lane = Self::Lane, Mask = S::Mask>;

    /// Its bits, extended with zeros.
    fn to_lane(self) -> Self::Lane;
    /// The low bits of a lane.
    fn from_lane(lane: Self::Lane) -> Self;

    /// As [`Simd::gather_u64`].
    ///
    /// # Safety
    ///
    /// The numbers that exist must be readable.
    unsafe fn gather<S: Simd>(simd: S, first: *const Self, positions: S::U64, exists: S::Mask) -> Self::Vector<S>;
}

macro_rules! element {
    ($($element:ty: $lane:ty, $vector:ident, $gather:ident($read:ty) $(then $convert:ident)?;)*) => {$(
        // SAFETY: `as` keeps the bits between these types of one size.
        unsafe impl Element for $element {
            type Lane = $lane;
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn to_lane(self) -> $lane {
                self as $lane
            }

            #[inline(always)]
            fn from_lane(lane: $lane) -> Self {
                lane as Self
            }

            #[inline(always)]
            unsafe fn gather<S: Simd>(simd: S, first: *const Self, positions: S::U64, exists: S::Mask) -> S::$vector {
                // SAFETY: the caller vouches for the numbers, which are read at their own size.
                let numbers = unsafe { simd.$gather(first.cast::<$read>(), positions, exists) };
                numbers $(.$convert())?
            }
        }
    )*};
}

element! {
    f64: f64, F64, gather_u64(u64) then to_float;
    f32: f32, F32, gather_u32(u32) then to_float;
    u64: u64, U64, gather_u64(u64);
    i64: u64, U64, gather_u64(u64);
    usize: u64, U64, gather_u64(u64);
    u32: u32, U32, gather_u32(u32);
    i32: u32, U32, gather_u32(u32);
    u16: u32, U32, gather_each(u16);
    u8: u32, U32, gather_each(u8);
}
