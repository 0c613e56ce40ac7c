//! Sizes in scratch memory that are known only at run time.
//!
//! The runtime gives each *extent* a capacity, and the row reports its *need*. If that is more, the row is run again with
//! enough. Until then it must keep its positions below the capacity, and its results are void.

use super::{Graph, Id, Node, Op};
use crate::base::number::Scalar;

#[derive(Clone, Default)]
pub struct Extent {
    demands: Vec<Demand>,
}

/// A number of entries that an extent must have.
#[derive(Clone, Copy)]
struct Demand {
    entries: Id,
    /// The loop in each of whose iterations it is made.
    scope: Option<u32>,
    time: u32,
}

impl Graph {
    /// Adds an extent, which needs no entries so far.
    pub fn extent(&mut self) -> u32 {
        self.extents.push(Extent::default());
        self.extents.len() as u32 - 1
    }

    pub fn has_extents(&self) -> bool {
        !self.extents.is_empty()
    }

    /// The entries that there is room for. It is never 0.
    pub fn capacity(&mut self, extent: u32) -> Id {
        self.add(Op::Capacity(extent), Scalar::Usize, &[])
    }

    /// Raises an extent's need to `entries`, in each iteration of the loop `scope`. [`Graph::forget_writes`] takes that back
    /// as it does a write at this `time`.
    pub fn require_entries(&mut self, extent: u32, entries: Id, scope: Option<u32>, time: u32) {
        self.extents[extent as usize].demands.push(Demand { entries, scope, time });
    }

    /// The most entries that have been required in one iteration of the loop `outer`, or in the whole row.
    pub fn need(&mut self, extent: u32, outer: Option<u32>) -> Id {
        let mut need = self.constant(0usize);
        for demand in std::mem::take(&mut self.extents[extent as usize].demands) {
            let most = self.fold_over_loops(demand.entries, demand.scope, outer, Graph::greater);
            need = self.greater(need, most);
        }
        self.require_entries(extent, need, outer, 0);
        need
    }

    /// The counter of each loop in which entries are required.
    pub(super) fn demanding_counters(&self) -> impl Iterator<Item = Id> {
        let scopes = self.extents.iter().flat_map(|extent| &extent.demands).filter_map(|demand| demand.scope);
        scopes.filter_map(|owner| self.interned.get(&Node::new(Op::Counter(owner), Scalar::Usize, &[])).copied())
    }

    pub(super) fn enclose_demands(&mut self) {
        for demand in self.extents.iter_mut().flat_map(|extent| &mut extent.demands) {
            demand.scope = demand.scope.or(self.outer);
        }
    }

    pub(super) fn forget_demands(&mut self, time: u32) {
        for extent in &mut self.extents {
            extent.demands.retain(|demand| demand.time < time);
        }
    }
}
