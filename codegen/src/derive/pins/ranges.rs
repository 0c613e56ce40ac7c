//! Sets of numbers, as coarse as signs, zeros and infinities, and what operations make of them.

use std::ops::{BitAnd, BitOr};

use crate::derive::functions::Kind;
use crate::graph::{Binary, Op, Unary};

/// Any of: −∞, the negative numbers, 0, the positive numbers and +∞. It says nothing of NaN.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Range(u8);

/// Numbers that stand for all of their kind. There are two of each sign, so that a sum may have either sign or be 0.
const SAMPLES: [f64; 7] = [f64::NEG_INFINITY, -2.0, -1.0, 0.0, 1.0, 2.0, f64::INFINITY];

impl Range {
    pub const EMPTY: Range = Range(0);
    const MINUS_INFINITY: Range = Range(0b00001);
    const NEGATIVE: Range = Range(0b00010);
    pub const ZERO: Range = Range(0b00100);
    pub const POSITIVE: Range = Range(0b01000);
    const PLUS_INFINITY: Range = Range(0b10000);
    pub const INFINITE: Range = Range(0b10001);
    /// Finite, and not 0.
    pub const ORDINARY: Range = Range(0b01010);
    pub const FINITE: Range = Range(0b01110);
    pub const ALL: Range = Range(0b11111);

    pub fn of(number: f64) -> Range {
        match number {
            f64::NEG_INFINITY => Range::MINUS_INFINITY,
            f64::INFINITY => Range::PLUS_INFINITY,
            0.0 => Range::ZERO,
            _ if number < 0.0 => Range::NEGATIVE,
            _ if number > 0.0 => Range::POSITIVE,
            _ => Range::EMPTY,
        }
    }

    pub fn is_empty(self) -> bool {
        self == Range::EMPTY
    }

    pub fn meets(self, other: Range) -> bool {
        !(self & other).is_empty()
    }

    pub fn without(self, other: Range) -> Range {
        Range(self.0 & !other.0)
    }

    /// What a function gives on it. The function must treat all the numbers of one sign alike.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Range {
        self.samples().fold(Range::EMPTY, |all, sample| all | Range::of(function(sample)))
    }

    /// The same for a function of two numbers.
    pub fn combine(self, other: Range, function: impl Fn(f64, f64) -> f64) -> Range {
        self.samples().fold(Range::EMPTY, |all, a| all | other.map(|b| function(a, b)))
    }

    /// Those of its numbers that pass a test.
    pub fn filter(self, test: impl Fn(f64) -> bool) -> Range {
        self.map(|sample| if test(sample) { sample } else { f64::NAN })
    }

    fn samples(self) -> impl Iterator<Item = f64> {
        let candidates = if self.is_empty() { &[][..] } else { &SAMPLES };
        candidates.iter().copied().filter(move |&sample| self.meets(Range::of(sample)))
    }
}

impl BitOr for Range {
    type Output = Range;

    fn bitor(self, other: Range) -> Range {
        Range(self.0 | other.0)
    }
}

impl BitAnd for Range {
    type Output = Range;

    fn bitand(self, other: Range) -> Range {
        Range(self.0 & other.0)
    }
}

/// The values at which an operation may be pinned, from those of its operands.
pub fn of_operation(op: Op, operands: &[Range]) -> Range {
    match (op, operands) {
        (Op::Unary(Unary::Neg), &[a]) => a.map(|a| -a),
        (Op::Unary(Unary::Abs), &[a]) => a.map(f64::abs),
        (Op::Unary(Unary::Sqrt), &[a]) => a.map(f64::sqrt),
        (Op::Binary(Binary::Add), &[a, b]) => sum(a, b),
        (Op::Binary(Binary::Sub), &[a, b]) => sum(a, b.map(|b| -b)),
        (Op::Binary(Binary::Mul), &[a, b]) => product(a, b),
        (Op::Binary(Binary::Div), &[a, b]) => product(a, b.map(f64::recip)),
        (Op::Fma { .. }, &[a, b, c]) => sum(either_sign(product(a, b)), either_sign(c)),
        (Op::Call(_), _) => of_call(Kind::Unknown, operands),
        _ => union(operands),
    }
}

/// A sum is pinned by an infinite term, or by both.
fn sum(a: Range, b: Range) -> Range {
    ((a | b) & Range::INFINITE) | a.combine(b, |a, b| a + b)
}

/// A product is pinned by a factor that is 0 or infinite, or by both.
pub fn product(a: Range, b: Range) -> Range {
    either_sign((a | b).without(Range::ORDINARY)) | a.combine(b, |a, b| a * b)
}

fn either_sign(range: Range) -> Range {
    range | range.map(|number| -number)
}

fn union(ranges: &[Range]) -> Range {
    ranges.iter().fold(Range::EMPTY, |all, &range| all | range)
}

/// The values at which a call may be pinned, from those of its arguments.
pub fn of_call(kind: Kind, arguments: &[Range]) -> Range {
    let any = union(arguments);
    let first = arguments.first().copied().unwrap_or_default();
    match kind {
        Kind::Choice => any,
        Kind::Power if !any.is_empty() => Range::ALL,
        Kind::ScaledLogarithm if first.meets(Range::ZERO) && arguments[1].is_empty() => Range::ZERO,
        Kind::Angle if any.meets(Range::ZERO | Range::INFINITE) => Range::FINITE,
        _ if arguments.iter().any(|range| range.is_empty()) => Range::EMPTY,
        Kind::Bounded => Range::FINITE,
        Kind::BoundedSlopes => Range::FINITE | (any & Range::INFINITE),
        Kind::Unbounded if first == Range::POSITIVE => Range::FINITE,
        Kind::Exponential => first.map(f64::exp),
        Kind::Logarithm if first.meets(Range::ORDINARY) => first.map(f64::ln) | Range::FINITE,
        Kind::Logarithm => first.map(f64::ln),
        Kind::FixedPower(exponent) => first.map(|base| base.powf(exponent)),
        _ => Range::ALL,
    }
}
