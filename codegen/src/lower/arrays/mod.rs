//! Long arrays that stay in memory, so that loops over them stay loops and any index costs one load.
//!
//! A program can be lowered with every array unrolled into its numbers, or with its long arrays in memory. Both give
//! the same values, bit for bit. A long array in memory is either the caller's, and is read where it is (`inputs`), or
//! a local's, and is in the row's scratch memory (`backing`).

mod backing;
mod element_loops;
mod inputs;
mod rules;
mod threshold;

use rustc_hash::FxHashSet;

use super::boundary::Layout;
use crate::hir::{Expr, Type};
pub use backing::Stored;
use backing::ViewRead;
pub use element_loops::LoopStart;
pub use inputs::InputArray;
pub use threshold::{Storage, Threshold};

/// The state of the long arrays in one attempt at lowering.
pub struct Arrays {
    /// Which arrays are long. `None` if every array is unrolled.
    pub threshold: Option<Threshold>,
    /// The time of the next read. It advances around each write, and at both ends of a loop.
    pub time: u32,
    /// For each backing array, the time of its last write.
    last_writes: Vec<u32>,
    /// Every read through a view so far.
    view_reads: Vec<ViewRead>,
    /// The expressions that give a copy of a long array, and not a view of it.
    copying: FxHashSet<*const Expr>,
    /// The expressions that gave a view which was stale when it was read. They must copy in the next attempt.
    stale: Vec<*const Expr>,
}

impl Arrays {
    pub fn new(threshold: Option<Threshold>) -> Arrays {
        Arrays {
            threshold,
            time: 0,
            last_writes: Vec::new(),
            view_reads: Vec::new(),
            copying: FxHashSet::default(),
            stale: Vec::new(),
        }
    }

    /// The state to lower the program again with, if this attempt read a stale view.
    pub fn for_another_attempt(mut self) -> Option<Arrays> {
        if self.stale.is_empty() {
            return None;
        }
        self.copying.extend(self.stale);
        Some(Arrays { copying: self.copying, ..Arrays::new(self.threshold) })
    }

    /// Whether long arrays are kept in memory.
    pub fn use_memory(&self) -> bool {
        self.threshold.is_some()
    }

    /// Whether small code matters more than keeping numbers in registers.
    pub fn are_compact(&self) -> bool {
        self.threshold == Some(Threshold::COMPACT)
    }

    fn is_long(&self, layout: &Layout) -> bool {
        self.threshold.is_some_and(|threshold| threshold.is_long(layout))
    }

    /// The layout of a type, if it is a long array.
    fn long_layout(&self, ty: &Type) -> Option<Layout> {
        self.threshold?.long_layout(ty)
    }
}
