//! Numbers of any element type, each kept as its bits in the low part of a `u64`.

use half::{bf16, f16};
use rowjet_abi::ElementType;

/// The distance from a float to the next.
#[derive(Clone, Copy, Default)]
pub(super) struct Spacing {
    /// At 1: the machine epsilon.
    pub at_one: f64,
    /// At 0: the least subnormal number.
    pub at_zero: f64,
}

impl Spacing {
    /// That of the narrowest float among some types.
    pub fn widest(types: impl IntoIterator<Item = ElementType>) -> Self {
        let wider = |a: Self, b: Self| Self { at_one: a.at_one.max(b.at_one), at_zero: a.at_zero.max(b.at_zero) };
        types.into_iter().filter_map(ElementType::spacing).fold(Self::default(), wider)
    }

    pub fn least_normal(self) -> f64 {
        self.at_zero / self.at_one
    }

    /// A sixteenth of the largest float.
    pub fn nearly_overflowing(self) -> f64 {
        0.25 / self.least_normal()
    }
}

/// What the bits of a number mean, for one element type.
pub(super) trait Bits: Copy {
    /// `None` unless it is a float.
    fn spacing(self) -> Option<Spacing>;

    fn is_float(self) -> bool {
        self.spacing().is_some()
    }

    /// The value of a float; `None` for any other type.
    fn float(self, bits: u64) -> Option<f64>;

    /// The value of an integer or a `bool`.
    fn integer(self, bits: u64) -> i128;

    /// The nearest float of this type. A half is rounded by way of `f32`, as a kernel rounds it.
    fn nearest(self, value: f64) -> u64;

    /// Whether two numbers have the same bits, or are both NaN.
    fn same(self, a: u64, b: u64) -> bool;

    /// The shortest text that tells the number from every other of its type.
    fn show(self, bits: u64) -> String;
}

impl Bits for ElementType {
    fn spacing(self) -> Option<Spacing> {
        let at_one = match self {
            Self::F64 => f64::EPSILON,
            Self::F32 => f32::EPSILON.into(),
            Self::F16 => f16::EPSILON.into(),
            Self::Bf16 => bf16::EPSILON.into(),
            _ => return None,
        };
        Some(Spacing { at_one, at_zero: self.float(1)? })
    }

    fn float(self, bits: u64) -> Option<f64> {
        match self {
            Self::F64 => Some(f64::from_bits(bits)),
            Self::F32 => Some(f32::from_bits(bits as u32).into()),
            Self::F16 => Some(f16::from_bits(bits as u16).into()),
            Self::Bf16 => Some(bf16::from_bits(bits as u16).into()),
            _ => None,
        }
    }

    fn integer(self, bits: u64) -> i128 {
        match self {
            Self::I32 => (bits as i32).into(),
            Self::I64 => (bits as i64).into(),
            _ => bits.into(),
        }
    }

    fn nearest(self, value: f64) -> u64 {
        match self {
            Self::F32 => (value as f32).to_bits().into(),
            Self::F16 => f16::from_f32(value as f32).to_bits().into(),
            Self::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    fn same(self, a: u64, b: u64) -> bool {
        let is_nan = |bits| self.float(bits).is_some_and(f64::is_nan);
        a == b || (is_nan(a) && is_nan(b))
    }

    fn show(self, bits: u64) -> String {
        match (self, self.float(bits)) {
            (Self::F64, Some(value)) => format!("{value:?}"),
            (_, Some(value)) => format!("{:?}", value as f32),
            (Self::Bool, None) => (bits != 0).to_string(),
            (_, None) => self.integer(bits).to_string(),
        }
    }
}

/// The largest finite magnitude, or 1 if that is more.
pub(super) fn magnitude(numbers: impl IntoIterator<Item = f64>) -> f64 {
    numbers.into_iter().map(f64::abs).filter(|size| size.is_finite()).fold(1.0, f64::max)
}

/// Evenly spaced positions from the first of `count` to the last: all of them, or `most` if there are more.
pub(super) fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let taken = count.min(most);
    (0..taken).map(move |number| number * (count - 1) / (taken - 1).max(1))
}

/// One of a few numbers that are not zero and that no float holds exactly, so that products with them round.
pub(super) fn filler(position: usize) -> f64 {
    (position % 7) as f64 * 0.3 - 1.1
}

/// The number at a row-major position in an array, as it would be written: `x[1][0]`.
pub(super) fn label(name: &str, dims: &[usize], mut position: usize) -> String {
    let mut indices = String::new();
    for &dim in dims.iter().rev() {
        indices = format!("[{}]{indices}", position % dim);
        position /= dim;
    }
    format!("{name}{indices}")
}

/// The [`label`] of each number of an array.
pub(super) fn labels(name: &str, dims: &[usize]) -> impl Iterator<Item = String> {
    (0..dims.iter().product()).map(move |position| label(name, dims, position))
}
