//! Tapes: arrays in which a forward loop leaves a number in each iteration, for the reverse loop.
//!
//! The iterations of a loop are numbered through the whole row, across the loops around it. All tapes of a loop have an
//! entry for each.

use rustc_hash::FxHashMap;

use crate::base::number::Scalar;
use crate::derive::Deriver;
use crate::graph::{Access, Compare, Id, Loop, Op, Role, Size, Write};

/// A tape with a constant number of entries up to this has a fixed size. Any other has an extent.
const LONGEST_FIXED: u64 = 1024;
/// A loop with a constant count up to this gets entries for all its iterations, even if it may stop early or not run.
const SHORT_COUNT: u64 = 128;
/// A tape has one write, and every read comes after it.
const WRITE_TIME: u32 = 0;

/// The tapes so far, which sweeps share.
#[derive(Clone, Default)]
pub struct Tapes {
    iterations: FxHashMap<u32, Id>,
    numberings: FxHashMap<u32, Numbering>,
    sizes: FxHashMap<u32, Size>,
    arrays: FxHashMap<Id, u32>,
    /// For each extent of a tape, whether it is too short.
    short: Vec<Id>,
}

/// The numbers that the iterations of a loop have.
#[derive(Clone, Copy)]
pub struct Numbering {
    /// That of the first iteration, each time the loop is entered.
    pub start: Id,
    /// How many the row has in all.
    total: Id,
}

impl Deriver {
    /// How many times a loop runs each time it is reached.
    pub(super) fn iterations(&mut self, owner: u32) -> Id {
        let graph = &mut self.algebra.graph;
        let Loop { count, stop, .. } = graph.loops[owner as usize];
        if stop.is_none() {
            return count;
        }
        *self.tapes.iterations.entry(owner).or_insert_with(|| {
            let counter = graph.counter(owner);
            let one = graph.constant(1usize);
            let so_far = graph.plus(counter, one);
            graph.last_value(owner, so_far)
        })
    }

    /// The tape that holds a node of the loop `owner`. A `bool` is held as a byte.
    pub(super) fn tape(&mut self, id: Id, owner: u32, differs: &[bool]) -> u32 {
        if let Some(&array) = self.tapes.arrays.get(&id) {
            return array;
        }
        let Numbering { start, total } = self.numbering(owner, differs);
        let size = self.tape_size(owner, total);

        let graph = &mut self.algebra.graph;
        let number = if graph.ty(id) == Scalar::Bool { graph.cast(id, Scalar::U8) } else { id };
        let array = graph.array(graph.ty(number), size, Role::Tape, "tape");
        graph.set_active(graph.arrays[array as usize].node, graph.is_active(id));

        let counter = graph.counter(owner);
        let mut position = graph.plus(start, counter);
        if size.extent.is_some() {
            position = graph.within(array, position);
        }
        let write = Write { position, number, reached: graph.constant(true) };
        graph.write(Access { array, time: WRITE_TIME }, Some(owner), write);
        self.tapes.arrays.insert(id, array);
        array
    }

    pub(super) fn is_taped(&self, id: Id) -> bool {
        self.tapes.arrays.contains_key(&id)
    }

    /// Whether the row has been refused, or a tape so far is too short.
    pub(super) fn is_void(&mut self) -> Id {
        let refused = self.is_refused();
        self.tapes.short.iter().fold(refused, |any, &short| self.algebra.graph.or(any, short))
    }

    fn is_refused(&mut self) -> Id {
        let graph = &mut self.algebra.graph;
        let none = graph.constant(0u32);
        graph.compare(Compare::Ne, self.check.unwrap_or(none), none)
    }

    fn tape_size(&mut self, owner: u32, total: Id) -> Size {
        if let Some(&size) = self.tapes.sizes.get(&owner) {
            return size;
        }
        let size = match self.constant_up_to(total, LONGEST_FIXED) {
            Some(entries) => Size::fixed(entries.max(1) as usize),
            None => {
                // The counts of a refused row may be anything.
                let refused = self.is_refused();
                let graph = &mut self.algebra.graph;
                let zero = graph.constant(0usize);
                // A row may run a loop that it has no use for. What does not fit then goes to one spare entry.
                let spare = graph.constant(1usize);
                let entries = graph.plus(total, spare);
                let need = graph.select(refused, zero, entries);

                let extent = graph.extent();
                graph.require_entries(extent, need, graph.outer(), WRITE_TIME);
                let capacity = graph.capacity(extent);
                self.tapes.short.push(graph.compare(Compare::Gt, need, capacity));
                Size { numbers: 1, extent: Some(extent) }
            }
        };
        self.tapes.sizes.insert(owner, size);
        size
    }

    pub(super) fn numbering(&mut self, owner: u32, differs: &[bool]) -> Numbering {
        if let Some(&numbering) = self.tapes.numberings.get(&owner) {
            return numbering;
        }
        let graph = &self.algebra.graph;
        let Loop { parent, count, full_count, stop, reached, .. } = graph.loops[owner as usize];
        let count = full_count.unwrap_or(count);
        let is_short = self.constant_up_to(count, SHORT_COUNT).is_some();
        let is_always_alike = stop.is_none() && reached.into_iter().chain([count]).all(|id| graph.block(id).is_none());
        let parent = parent.filter(|&parent| Some(parent) != graph.outer());

        let entries = if is_short { count } else { self.entries_of_one_run(owner, differs) };
        let numbering = match parent {
            None => Numbering { start: self.algebra.graph.constant(0usize), total: entries },
            Some(parent) if is_short || is_always_alike => {
                let outer = self.numbering(parent, differs);
                let graph = &mut self.algebra.graph;
                let counter = graph.counter(parent);
                let earlier_runs = graph.plus(outer.start, counter);
                Numbering { start: graph.times(earlier_runs, count), total: graph.times(outer.total, entries) }
            }
            Some(parent) => self.running_total(parent, entries),
        };
        self.tapes.numberings.insert(owner, numbering);
        numbering
    }

    /// The entries that a loop takes each time that the code around it runs.
    fn entries_of_one_run(&mut self, owner: u32, differs: &[bool]) -> Id {
        let Loop { count, full_count, stop, reached, .. } = self.algebra.graph.loops[owner as usize];
        let count = full_count.unwrap_or(count);
        let iterations = if stop.is_some() { self.iterations(owner) } else { count };
        let Some(mut reached) = reached else { return iterations };
        let graph = &mut self.algebra.graph;
        // If the lanes of a tile run the loop together, they should also stay at one position on the tape.
        if stop.is_none() && differs.get(count.index()) == Some(&false) {
            reached = graph.add(Op::Any { is_exact: false }, Scalar::Bool, &[reached]);
        }
        let zero = graph.constant(0usize);
        graph.select(reached, iterations, zero)
    }

    /// Numbers iterations by a total that the loop `parent`, and those around it, carry. Each of its own adds `entries`.
    fn running_total(&mut self, parent: u32, entries: Id) -> Numbering {
        let graph = &mut self.algebra.graph;
        let around: Vec<u32> = graph.loops_from(Some(parent)).filter(|&owner| Some(owner) != graph.outer()).collect();
        let mut start = graph.constant(0usize);
        let mut carries = Vec::new();
        for &owner in around.iter().rev() {
            let carry = graph.carry(owner, start);
            start = graph.carried(carry);
            graph.suggest_name(start, || "taped".into());
            carries.push(carry);
        }
        let end = graph.plus(start, entries);
        Numbering { start, total: carries.into_iter().rev().fold(end, |end, carry| graph.close(carry, end)) }
    }

    fn constant_up_to(&self, id: Id, most: u64) -> Option<u64> {
        self.algebra.graph.as_constant(id).map(|number| number.to_bits()).filter(|&value| value <= most)
    }
}
