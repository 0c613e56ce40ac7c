//! The types that a column can hold.

use half::{bf16, f16};
use rowjet_abi::ElementType;

use super::Input;

/// A type that a column can hold: `f64`, `f32`, `f16`, `bf16`, `i32`, `i64`, `u32`, `u64`, `usize`, `u8` or `bool`.
///
/// The list is closed, because the runtime relies on each having no padding and on zero bytes being its zero. One
/// element is itself an [`Input`], so generic code can pass a scalar.
pub trait Element: Sealed + Input<Self> + Copy + Default + PartialEq + std::fmt::Debug + Send + Sync {}

pub trait Sealed: Sized + 'static {
    /// A zero that outlives any view of it.
    const ZERO: &'static [Self];
    const TYPE: ElementType;
}

macro_rules! elements {
    ($($element:ty: $name:ident = $zero:expr),*) => {$(
        impl Element for $element {}

        impl Sealed for $element {
            const ZERO: &'static [Self] = &[$zero];
            const TYPE: ElementType = ElementType::$name;
        }
    )*};
}

elements!(f64: F64 = 0.0, f32: F32 = 0.0, f16: F16 = f16::ZERO, bf16: Bf16 = bf16::ZERO);
elements!(i32: I32 = 0, i64: I64 = 0, u32: U32 = 0, u64: U64 = 0, usize: Usize = 0, u8: U8 = 0, bool: Bool = false);
