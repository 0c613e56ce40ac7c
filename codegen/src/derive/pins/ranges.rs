//! Sets of numbers, as coarse as signs, zeros and infinities.

use std::ops::{BitAnd, BitOr};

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
