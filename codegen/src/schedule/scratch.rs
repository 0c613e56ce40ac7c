//! Laying out a row's memory. Arrays whose lives do not overlap share their slot.

use std::collections::BTreeMap;

use super::Step;
use super::computation::Computation;
use crate::base::number::Scalar;
use crate::graph::Op;

/// Each slot starts on a cache line, however many rows lie side by side in it.
const ALIGNMENT: usize = 64;

/// The slot of one array, or of several in turn.
pub struct Slot {
    pub ty: Scalar,
    pub len: usize,
    /// Whether its numbers differ between rows. If not, rows that run in step can share them.
    pub differs: bool,
    pub name: String,
    /// The bytes of a row's memory that come before it.
    pub offset: usize,
}

impl Slot {
    pub fn end(&self) -> usize {
        self.offset + (self.len * self.ty.size()).next_multiple_of(ALIGNMENT)
    }
}

/// Gives each array that `steps` use a slot, and has their accesses name the slot in its place.
pub fn arrange(computation: &Computation, steps: &mut [Step]) -> Vec<Slot> {
    let graph = computation.graph;
    if graph.arrays.is_empty() {
        return Vec::new();
    }
    let (mut survey, differing) = (Survey::default(), computation.differing());
    survey.block(steps);
    let mut lives: Vec<_> = survey.uses.iter().map(|(&array, uses)| (survey.life(uses), array)).collect();
    lives.sort_unstable();
    let (mut slots, mut taken_until, mut numbers) = (Vec::<Slot>::new(), Vec::new(), vec![0; graph.arrays.len()]);
    for ((start, end), number) in lives {
        let array = &graph.arrays[number as usize];
        let (ty, len, differs) = (graph.ty(array.node), array.len, differing.binary_search(&array.node).is_ok());
        let suits = |&slot: &usize| taken_until[slot] < start && (slots[slot].ty, slots[slot].differs) == (ty, differs);
        let slot = (0..slots.len()).filter(suits).min_by_key(|&slot| slots[slot].len.abs_diff(len));
        let slot = slot.unwrap_or_else(|| {
            slots.push(Slot { ty, len, differs, name: graph.name(array.node).unwrap_or("stored").into(), offset: 0 });
            taken_until.push(end);
            slots.len() - 1
        });
        (slots[slot].len, taken_until[slot], numbers[number as usize]) = (slots[slot].len.max(len), end, slot as u32);
    }
    for slot in 1..slots.len() {
        slots[slot].offset = slots[slot - 1].end();
    }
    renumber(steps, &numbers);
    slots
}

/// Where each array is used. Steps are numbered in the order that they are written.
#[derive(Default)]
struct Survey {
    /// For each step, the last step inside it, or itself.
    ends: Vec<usize>,
    /// The loops around the current step, and then that step.
    path: Vec<usize>,
    /// The paths to each array's first and last access.
    uses: BTreeMap<u32, [Vec<usize>; 2]>,
}

impl Survey {
    fn block(&mut self, steps: &[Step]) {
        for step in steps {
            let number = self.ends.len();
            self.ends.push(number);
            self.path.push(number);
            match step {
                Step::Let { op: Op::Read(access) | Op::Write(access), .. } => {
                    let [_, last] = self.uses.entry(access.array).or_insert_with(|| [self.path.clone(), Vec::new()]);
                    last.clone_from(&self.path);
                }
                Step::Loop(inner) => self.block(&inner.body),
                _ => {}
            }
            self.ends[number] = self.ends.len() - 1;
            self.path.pop();
        }
    }

    /// The steps through which an array must last. One that is used only inside a loop is filled in each iteration.
    fn life(&self, [first, last]: &[Vec<usize>; 2]) -> (usize, usize) {
        let shared = first.iter().zip(last).take_while(|(a, b)| a == b).count().min(first.len() - 1);
        (first[shared], self.ends[last[shared]])
    }
}

fn renumber(steps: &mut [Step], slots: &[u32]) {
    for step in steps {
        match step {
            Step::Let { op: Op::Read(access) | Op::Write(access), .. } => access.array = slots[access.array as usize],
            Step::Loop(inner) => renumber(&mut inner.body, slots),
            _ => {}
        }
    }
}
