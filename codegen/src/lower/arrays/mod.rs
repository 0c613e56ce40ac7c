//! Long arrays that stay in memory, so that loops over them stay loops and any index costs one load.
//!
//! A program can be lowered with every array unrolled into its numbers, or with its long arrays in memory. Both give
//! the same values, bit for bit. A long array in memory is either the caller's, and is read where it is (`inputs`), or
//! a local's, and is in the row's scratch memory (`backing`). A `Vec` that changes is there however the
//! arrays are lowered (`vecs`).

mod backing;
mod element_loops;
mod inputs;
mod resizing;
mod rules;
mod threshold;
mod vecs;

use rustc_hash::FxHashSet;

use super::boundary::Layout;
use crate::hir::{Expr, Type};
pub use backing::Stored;
use backing::ViewRead;
pub use element_loops::LoopStart;
pub use inputs::InputArray;
pub use threshold::{Storage, Threshold};
use vecs::Vecs;
pub use vecs::{UnwrittenVec, Wanted};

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
    vecs: Vecs,
    /// What earlier attempts have found.
    pub exceptions: Exceptions,
    /// What this attempt has found. Unless there is none, its graph is wrong.
    pub new_exceptions: Exceptions,
}

/// Lowering assumes the best of each expression and each loop. These are the ones for which that does not hold.
#[derive(Default)]
pub struct Exceptions {
    /// The expressions that must give a copy of a long array, because a view of it is read when it is stale.
    copying: FxHashSet<*const Expr>,
    /// The body of each loop that changes the length of a `Vec`, with the local that holds it.
    resizing: FxHashSet<(*const Expr, usize)>,
    /// The bodies of the loops whose checks of indices cannot be made before them.
    pub checked_inside: FxHashSet<*const Expr>,
}

impl Arrays {
    pub fn new(threshold: Option<Threshold>) -> Arrays {
        Arrays {
            threshold,
            time: 0,
            last_writes: Vec::new(),
            view_reads: Vec::new(),
            vecs: Vecs::default(),
            exceptions: Exceptions::default(),
            new_exceptions: Exceptions::default(),
        }
    }

    /// The state to lower the program again with, if this attempt found an exception.
    pub fn for_another_attempt(self) -> Option<Arrays> {
        let Exceptions { copying, resizing, checked_inside } = self.new_exceptions;
        if copying.is_empty() && resizing.is_empty() && checked_inside.is_empty() {
            return None;
        }
        let mut exceptions = self.exceptions;
        exceptions.copying.extend(copying);
        exceptions.resizing.extend(resizing);
        exceptions.checked_inside.extend(checked_inside);
        Some(Arrays { exceptions, ..Arrays::new(self.threshold) })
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
