//! The scalar types of the language, and their values.

use std::fmt;

use half::{bf16, f16};
use rowjet_abi::ElementType;

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the Rust type of that name")]
pub enum Scalar {
    F64,
    F32,
    F16,
    Bf16,
    I32,
    I64,
    U8,
    U32,
    U64,
    Usize,
    Bool,
}

impl Scalar {
    pub(crate) const ALL: [Scalar; 11] = {
        use Scalar::*;
        [F64, F32, F16, Bf16, I32, I64, U8, U32, U64, Usize, Bool]
    };

    /// The type's name in Rust.
    pub fn name(self) -> &'static str {
        self.element_type().name()
    }

    /// The runtime's name for it.
    pub(crate) fn element_type(self) -> ElementType {
        match self {
            Scalar::F64 => ElementType::F64,
            Scalar::F32 => ElementType::F32,
            Scalar::F16 => ElementType::F16,
            Scalar::Bf16 => ElementType::Bf16,
            Scalar::I32 => ElementType::I32,
            Scalar::I64 => ElementType::I64,
            Scalar::U8 => ElementType::U8,
            Scalar::U32 => ElementType::U32,
            Scalar::U64 => ElementType::U64,
            Scalar::Usize => ElementType::Usize,
            Scalar::Bool => ElementType::Bool,
        }
    }

    /// Whether this is one of the four floating-point types.
    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F64 | Scalar::F32 | Scalar::F16 | Scalar::Bf16)
    }

    pub(crate) fn named(name: &str) -> Option<Scalar> {
        Scalar::ALL.into_iter().find(|ty| ty.name() == name)
    }

    pub(crate) fn is_half(self) -> bool {
        matches!(self, Scalar::F16 | Scalar::Bf16)
    }

    pub(crate) fn is_integer(self) -> bool {
        !self.is_float() && self != Scalar::Bool
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Scalar::I32 | Scalar::I64)
    }

    /// Bytes in memory.
    pub(crate) fn size(self) -> usize {
        self.element_type().size()
    }

    /// The type in which arithmetic on this type is done: `f32` for the half-precision types, which are only for
    /// storage.
    pub(crate) fn computed(self) -> Scalar {
        if self.is_half() { Scalar::F32 } else { self }
    }

    /// The least and greatest value of an integer type or `bool`.
    pub(crate) fn range(self) -> (i128, i128) {
        let bits = 8 * self.size();
        match self {
            Scalar::Bool => (0, 1),
            _ if self.is_signed() => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => (0, (1 << bits) - 1),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A value of any scalar type. Two numbers are equal when their types and bits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Number {
    ty: Scalar,
    bits: u64,
}

impl Number {
    /// The number of type `ty` whose bits are the low bits of `bits`.
    pub fn from_bits(ty: Scalar, bits: u64) -> Number {
        let width = if ty == Scalar::Bool { 1 } else { 8 * ty.size() };
        Number { ty, bits: bits & (u64::MAX >> (64 - width)) }
    }

    /// Reads a number as Rust's `str::parse` does for that type.
    pub fn parse(ty: Scalar, text: &str) -> Option<Number> {
        match ty {
            Scalar::F64 => text.parse::<f64>().ok().map(Number::from),
            Scalar::Bool => text.parse::<bool>().ok().map(Number::from),
            _ if ty.is_float() => text.parse::<f32>().ok().map(|value| Number::float(ty, value.into())),
            _ => Number::checked(ty, text.parse().ok()?),
        }
    }

    /// The number's type.
    pub fn ty(self) -> Scalar {
        self.ty
    }

    /// The number's bits, extended with zeros.
    pub fn to_bits(self) -> u64 {
        self.bits
    }

    /// The nearest `f64`: exact for every floating-point type.
    pub fn to_f64(self) -> f64 {
        match self.ty {
            Scalar::F64 => f64::from_bits(self.bits),
            Scalar::F32 => f32::from_bits(self.bits as u32).into(),
            Scalar::F16 => f16::from_bits(self.bits as u16).to_f64(),
            Scalar::Bf16 => bf16::from_bits(self.bits as u16).to_f64(),
            _ => self.to_i128() as f64,
        }
    }

    /// The value of an integer or a `bool`.
    pub(crate) fn to_i128(self) -> i128 {
        match self.ty {
            Scalar::I32 => (self.bits as i32).into(),
            Scalar::I64 => (self.bits as i64).into(),
            _ => self.bits.into(),
        }
    }

    /// Rounds to a floating-point type. For `f16` and `bf16` it rounds twice, first to `f32`.
    pub(crate) fn float(ty: Scalar, value: f64) -> Number {
        match ty {
            Scalar::F32 => Number::from(value as f32),
            Scalar::F16 => Number::from(f16::from_f32(value as f32)),
            Scalar::Bf16 => Number::from(bf16::from_f32(value as f32)),
            _ => Number::from(value),
        }
    }

    /// Converts to an integer type as `as` does, wrapping around if the value is out of range.
    pub(crate) fn integer(ty: Scalar, value: i128) -> Number {
        Number::from_bits(ty, value as u64)
    }

    /// The integer, if the type can hold it.
    pub(crate) fn checked(ty: Scalar, value: i128) -> Option<Number> {
        let (least, greatest) = ty.range();
        (least..=greatest).contains(&value).then(|| Number::integer(ty, value))
    }

    pub(crate) const fn zero(ty: Scalar) -> Number {
        Number { ty, bits: 0 }
    }
}

macro_rules! number_from {
    ($($rust:ty => $scalar:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Number {
            fn from(value: $rust) -> Number {
                Number::from_bits(Scalar::$scalar, $bits(value) as u64)
            }
        }
    )*};
}

number_from! {
    f64 => F64, f64::to_bits;
    f32 => F32, f32::to_bits;
    f16 => F16, f16::to_bits;
    bf16 => Bf16, bf16::to_bits;
    i32 => I32, i64::from;
    i64 => I64, i64::from;
    u8 => U8, u64::from;
    u32 => U32, u64::from;
    u64 => U64, u64::from;
    usize => Usize, usize::from;
    bool => Bool, u64::from;
}

/// The shortest text that [`Number::parse`] reads back to the same number.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Scalar::F64 => write!(f, "{:?}", self.to_f64()),
            Scalar::Bool => write!(f, "{}", self.bits != 0),
            ty if ty.is_float() => write!(f, "{:?}", self.to_f64() as f32),
            _ => write!(f, "{}", self.to_i128()),
        }
    }
}
