//! Loops that lowering makes itself, over the elements of a long array.

use super::{Flow, Lowering, Stop};
use crate::base::number::Scalar;
use crate::graph::{Id, Loop, Op};

/// Where lowering stood before a loop, for closing or abandoning it.
#[derive(Clone, Copy)]
pub struct Before {
    depth: usize,
    reads: usize,
    time: u32,
}

impl Lowering<'_> {
    /// Runs `body` for each index below `length`.
    pub(super) fn repeat(&mut self, length: usize, mut body: impl FnMut(&mut Self, Id) -> Flow<()>) -> Flow<()> {
        let nothing = self.graph.constant(false);
        self.fold(length, nothing, &mut |this, same, index| body(this, index).map(|()| same)).map(drop)
    }

    /// Passes a number through `step` with each index below `length`. It is unrolled only if `step` asks for that.
    pub(super) fn fold(
        &mut self,
        length: usize,
        init: Id,
        step: &mut dyn FnMut(&mut Self, Id, Id) -> Flow<Id>,
    ) -> Flow<Id> {
        let (owner, count) = (self.graph.loops.len() as u32, self.graph.constant(length));
        let before = self.before_loop();
        self.open_loop(count);
        let carry = self.graph.carry(owner, init);
        let so_far = self.graph.add(Op::Carried(carry), self.graph.ty(init), &[]);
        let counter = self.graph.add(Op::Counter(owner), Scalar::Usize, &[]);
        match step(self, so_far, counter) {
            Ok(next) => {
                self.close_loop(before);
                // A copy on a side that is not taken costs nothing.
                let (live, zero) = (self.live(), self.graph.constant(0usize));
                self.graph.loops[owner as usize].count = self.graph.select(live, count, zero);
                Ok(self.close(carry, next))
            }
            Err(Stop::Unroll(wanted)) if wanted == owner => {
                self.abandon_loop(before);
                (0..length).try_fold(init, |so_far, index| {
                    let index = self.graph.constant(index);
                    step(self, so_far, index)
                })
            }
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn before_loop(&self) -> Before {
        Before { depth: self.open_loops.len(), reads: self.memory.reads(), time: self.memory.time }
    }

    /// Starts the body of a loop that is kept.
    pub(super) fn open_loop(&mut self, count: Id) {
        let parent = self.open_loops.last().copied();
        self.open_loops.push(self.graph.loops.len() as u32);
        self.graph.loops.push(Loop { parent, count, stop: None });
        self.memory.time += 1;
    }

    pub(super) fn close_loop(&mut self, before: Before) {
        self.memory.review(before.reads, before.time);
        self.open_loops.pop();
        self.memory.time += 1;
    }

    /// Leaves a loop that must be unrolled after all.
    pub(super) fn abandon_loop(&mut self, before: Before) {
        self.open_loops.truncate(before.depth);
        self.graph.forget_writes(before.time + 1);
        self.memory.time += 1;
    }
}
