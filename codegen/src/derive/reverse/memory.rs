//! Reversing the accesses to arrays in memory.
//!
//! An array has another for its adjoints. A read adds to the adjoint at its position. A write takes that adjoint for the
//! number that it wrote, and leaves none, since the number that was there before had no further effect.
//!
//! A write may also be *undone*: the number that it replaced is taped, and the sweep puts it back.

use std::collections::BTreeMap;

use super::Sweep;
use crate::derive::algebra::Term;
use crate::graph::{Access, Id, Write};

/// The adjoints of each array that derivatives pass through.
#[derive(Default)]
pub struct AdjointArrays(BTreeMap<u32, AdjointArray>);

struct AdjointArray {
    array: u32,
    /// The number that was last accessed. Its write is held back, so that `a[i] += x` takes one access or none.
    pending: Option<Pending>,
}

#[derive(Clone, Copy)]
struct Pending {
    position: Id,
    in_memory: Id,
    number: Id,
}

impl Sweep<'_> {
    /// Adds the arrays of adjoints, with no adjoint in any.
    pub(super) fn open_adjoint_arrays(&mut self) {
        for &forward in &self.plan.active_arrays {
            let algebra = &mut self.deriver.algebra;
            let array = algebra.adjoint_array(forward);
            let absent = algebra.absent(algebra.graph.array_type(array));
            algebra.graph.fill(array, absent, self.time + 1);
            self.time += 2;
            self.arrays.0.insert(forward, AdjointArray { array, pending: None });
        }
    }

    /// Reverses a read of `array`.
    pub(super) fn add_to_array(&mut self, array: u32, position: Id, adjoint: &Term) {
        let old = self.stored_adjoint(array, position);
        let new = self.deriver.algebra.add_to_stored(old, adjoint);
        self.set_stored_adjoint(array, new);
    }

    pub(super) fn reverse_write(&mut self, id: Id) {
        let (access, write) = self.deriver.algebra.graph.write_parts(id);
        let recalled = self.recall(write.reached);
        let frame_reached = self.frame().reached;
        let reached = self.deriver.algebra.graph.and(frame_reached, recalled);

        if self.plan.resets.contains(&id) {
            let old = self.stored_adjoint(access.array, write.position);
            let algebra = &mut self.deriver.algebra;
            let absent = algebra.absent(algebra.graph.ty(old));
            let left = algebra.graph.select(reached, absent, old);
            let taken = algebra.term(old).and_then(|adjoint| algebra.when(reached, adjoint));
            self.set_stored_adjoint(access.array, left);
            self.contribute(write.number, taken);
        }
        if self.plan.undone_writes.contains(&id) {
            let position = self.recall_position(access.array, write.position);
            for array in [access.array].into_iter().chain(self.deriver.algebra.guard_bytes(access.array)) {
                self.undo(id, Access { array, ..access }, Write { position, reached, ..write });
            }
        }
        self.frame_mut().reversed_from = access.time;
    }

    /// Puts back the number that the write `id` replaced. `restoring` has the recalled position and condition.
    fn undo(&mut self, id: Id, access: Access, restoring: Write) {
        let graph = &mut self.deriver.algebra.graph;
        let (_, write) = graph.write_parts(id);
        let replaced = graph.read(Access { time: access.time - 1, ..access }, graph.scope(id), write.position);
        let depth = self.frames.len() - 1;
        let number = if depth == 0 { replaced } else { self.read_from_tape(replaced, depth) };
        self.write(access.array, Write { number, ..restoring });
    }

    /// Whether the writes to an array are undone. The guards of its numbers go with it.
    pub(super) fn is_undone(&self, array: u32) -> bool {
        let has_these_guards = |&other: &u32| self.deriver.algebra.guard_bytes(other) == Some(array);
        self.plan.undone_arrays.contains(&array) || self.plan.undone_arrays.iter().any(has_these_guards)
    }

    /// Makes the writes that have been held back. That must be done at either end of a loop.
    pub(super) fn store_pending_adjoints(&mut self) {
        for &array in &self.plan.active_arrays {
            self.store_pending(array);
        }
    }

    /// The adjoint at a forward position of a forward array, as it is stored.
    fn stored_adjoint(&mut self, forward: u32, position: Id) -> Id {
        let position = self.recall_position(forward, position);
        if let Some(pending) = self.arrays.0[&forward].pending.filter(|pending| pending.position == position) {
            return pending.number;
        }
        self.store_pending(forward);

        let access = Access { array: self.arrays.0[&forward].array, time: self.time };
        let scope = self.frame().reverse;
        let number = self.deriver.algebra.graph.read(access, scope, position);
        self.adjoints_of(forward).pending = Some(Pending { position, in_memory: number, number });
        number
    }

    /// Replaces the adjoint that [`stored_adjoint`](Self::stored_adjoint) last gave.
    fn set_stored_adjoint(&mut self, forward: u32, number: Id) {
        if let Some(pending) = &mut self.adjoints_of(forward).pending {
            pending.number = number;
        }
    }

    fn store_pending(&mut self, forward: u32) {
        let adjoints = self.adjoints_of(forward);
        let array = adjoints.array;
        if let Some(Pending { position, number, .. }) = adjoints.pending.take().filter(|it| it.number != it.in_memory) {
            let reached = self.deriver.algebra.graph.constant(true);
            self.write(array, Write { position, number, reached });
        }
    }

    fn adjoints_of(&mut self, forward: u32) -> &mut AdjointArray {
        self.arrays.0.get_mut(&forward).expect("an active array has adjoints")
    }

    fn write(&mut self, array: u32, write: Write) {
        let scope = self.frame().reverse;
        self.deriver.algebra.graph.write(Access { array, time: self.time + 1 }, scope, write);
        self.time += 2;
    }
}
