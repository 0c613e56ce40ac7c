//! Which arrays of a program with `taylor` count as long, and so are indexed where they are and not unrolled.

use super::boundary::{self, Layout};
use crate::base::signature::ArgumentKind;
use crate::hir::Type;

/// The most that a short array has along any axis, and in all.
#[derive(Clone, Copy, PartialEq)]
pub struct Short {
    pub elements: usize,
    numbers: usize,
}

impl Short {
    /// What is better in registers. This also decides which arguments are tables, so users' code depends on it.
    pub const USUAL: Short = Short { elements: 32, numbers: 128 };
    /// For a program that the usual would unroll into too much code.
    pub const COMPACT: Short = Short { elements: 4, numbers: 16 };

    /// The layout of an array that is long.
    pub fn long_layout(self, ty: &Type) -> Option<Layout> {
        let is_shared = |ty: &Type| matches!(ty, Type::Slice(_) | Type::Records(_));
        let layout = || Layout::new(ty, boundary::blank(""), ArgumentKind::Row, &mut Vec::new());
        (matches!(ty, Type::Array(..)) && !ty.contains(&is_shared)).then(layout).filter(|layout| self.is_long(layout))
    }

    /// Whether it is an array, and long or with a long one inside.
    pub fn is_long(self, layout: &Layout) -> bool {
        let (longest, numbers) = measure(layout);
        matches!(layout, Layout::Array(..)) && (longest > self.elements || numbers > self.numbers)
    }
}

impl Default for Short {
    fn default() -> Short {
        Short::USUAL
    }
}

/// The longest axis that holds anything, and the numbers in all.
fn measure(layout: &Layout) -> (usize, usize) {
    match layout {
        Layout::Parts(parts) => parts.iter().map(measure).fold((0, 0), |a, b| (a.0.max(b.0), a.1 + b.1)),
        Layout::Array(element, length) => match measure(element) {
            (longest, numbers) if numbers * length > 0 => (longest.max(*length), numbers * length),
            _ => (0, 0),
        },
        _ => (0, 1),
    }
}
