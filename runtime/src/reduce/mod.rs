//! Reductions: what can be asked for, and the parts of the fixed tree that every device shares.

mod eights;
mod fold;
mod merge;
pub(crate) mod part;
mod partial;
mod scattered;
mod tree;

pub use merge::Merge;
pub use part::{Part, Whole};
pub(crate) use partial::{Partial, Section};
pub(crate) use scattered::ScatteredSum;
pub(crate) use tree::Tree;

/// How to reduce a kernel's results over its rows, without storing them.
///
/// The rows are combined in the perfect binary tree over their numbers, neighbours first. The tree depends only on how
/// many rows there are, so the bits do not depend on the device, the threads, the layout or the other columns.
///
/// | | Floats | Integers | `bool` | Of no rows |
/// |---|---|---|---|---|
/// | [`SUM`](Self::SUM) | Never −0; halves round at each step | Wraps | Or | 0 |
/// | [`MIN`](Self::MIN) | NaN if any is; −0 is below +0 | | And | +∞, or the greatest value |
/// | [`MAX`](Self::MAX) | NaN if any is; +0 is above −0 | | Or | −∞, or the least value |
///
/// ```
/// use rowjet_runtime::Reduce;
///
/// const COLUMN_SUMS: Reduce = Reduce::SUM.per_column();
/// assert_ne!(COLUMN_SUMS, COLUMN_SUMS.strict());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Reduce {
    pub(crate) op: Op,
    pub(crate) per_column: bool,
    pub(crate) strict: bool,
}

impl Reduce {
    /// The sum of all rows.
    pub const SUM: Self = Self::of(Op::Sum);
    /// The least of all rows.
    pub const MIN: Self = Self::of(Op::Min);
    /// The greatest of all rows.
    pub const MAX: Self = Self::of(Op::Max);

    /// Reduces only along the batch's first axis, so that a batch of shape `[m, t]` gives `t` results.
    pub const fn per_column(self) -> Self {
        Self { per_column: true, ..self }
    }

    /// Adds from the first row to the last, starting at +0, to the bits of a plain loop. It is slower than the tree.
    ///
    /// The order does not show in a least or greatest value, so those stay as they are.
    pub const fn strict(self) -> Self {
        Self { strict: matches!(self.op, Op::Sum), ..self }
    }

    const fn of(op: Op) -> Self {
        Self { op, per_column: false, strict: false }
    }

    /// The part of a batch's shape that the results keep.
    pub(crate) fn kept(self, batch: &[usize]) -> &[usize] {
        if self.per_column { batch.get(1..).unwrap_or_default() } else { &[] }
    }
}

/// What combines two values. Each is commutative, to the bit but for which NaN comes out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Sum,
    Min,
    Max,
}
