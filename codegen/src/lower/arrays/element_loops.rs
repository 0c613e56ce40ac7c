//! Loops that lowering makes itself, over the elements of a long array; and what any kept loop means for memory.

use crate::base::number::Scalar;
use crate::graph::{Id, Loop, Op};
use crate::lower::ranges::Bounds;
use crate::lower::{Flow, Lowering, Stop};

/// Where lowering stood before a loop, for closing or abandoning it.
#[derive(Clone, Copy)]
pub struct LoopStart {
    /// The number that the loop gets in the graph.
    pub number: u32,
    open_loops: usize,
    view_reads: usize,
    time: u32,
}

impl Lowering<'_> {
    /// Runs `body` for each index below `length`.
    pub(super) fn for_each_index(&mut self, length: usize, body: impl FnMut(&mut Self, Id) -> Flow<()>) -> Flow<()> {
        let count = self.graph.constant(length);
        self.for_each_below(count, body)
    }

    /// The same, for a length that may be known only at run time.
    pub(super) fn for_each_below(&mut self, length: Id, mut body: impl FnMut(&mut Self, Id) -> Flow<()>) -> Flow<()> {
        let unused = self.graph.constant(false);
        self.fold_indices(length, unused, &mut |this, unused, index| body(this, index).map(|()| unused))?;
        Ok(())
    }

    /// Passes a number through `step` with each index below `length`. The loop is unrolled only if `step` asks for
    /// that.
    pub(super) fn fold_indices(
        &mut self,
        length: Id,
        init: Id,
        step: &mut dyn FnMut(&mut Self, Id, Id) -> Flow<Id>,
    ) -> Flow<Id> {
        let start = self.loop_start();
        self.open_loop(length);
        let carry = self.graph.carry(start.number, init);
        let so_far = self.graph.add(Op::Carried(carry), self.graph.ty(init), &[]);
        let counter = self.graph.add(Op::Counter(start.number), Scalar::Usize, &[]);
        let zero = self.graph.constant(0usize);
        self.ranges.variables.insert(counter, Bounds { start: zero, end: length, inclusive: false });
        match step(self, so_far, counter) {
            Ok(next) => {
                self.close_loop(start);
                // A copy on a side that is not taken costs nothing.
                let live = self.live();
                self.graph.loops[start.number as usize].reached = self.unless_always(live);
                self.apply_guard(start.number);
                Ok(self.graph.close(carry, next))
            }
            Err(Stop::Unroll(wanted)) if wanted == start.number => {
                self.abandon_loop(start);
                let length = self.graph.as_constant(length).expect("only a loop of constant length is unrolled");
                (0..length.to_bits() as usize).try_fold(init, |so_far, index| {
                    let index = self.graph.constant(index);
                    step(self, so_far, index)
                })
            }
            Err(stop) => Err(stop),
        }
    }

    pub fn loop_start(&self) -> LoopStart {
        LoopStart {
            number: self.graph.loops.len() as u32,
            open_loops: self.loops.open.len(),
            view_reads: self.arrays.view_reads.len(),
            time: self.arrays.time,
        }
    }

    /// Starts the body of a loop that is kept.
    pub fn open_loop(&mut self, count: Id) {
        let parent = self.loops.innermost();
        self.loops.open.push(self.graph.loops.len() as u32);
        self.graph.loops.push(Loop::new(parent, count));
        self.arrays.time += 1;
    }

    pub fn close_loop(&mut self, start: LoopStart) {
        self.arrays.note_stale_views(start.view_reads, start.time);
        self.loops.open.pop();
        self.arrays.time += 1;
    }

    /// Leaves a loop that must be unrolled after all, and takes back its writes.
    pub fn abandon_loop(&mut self, start: LoopStart) {
        self.loops.open.truncate(start.open_loops);
        self.graph.forget_writes(start.time + 1);
        self.arrays.time += 1;
    }
}
