//! Laying out a row's scratch memory. Arrays whose lives do not overlap share a slot.

use std::collections::BTreeMap;

use super::Step;
use super::computation::Computation;
use crate::base::number::Scalar;
use crate::base::signature::Argument;
use crate::graph::Op;

/// Each slot starts on a cache line, however many rows lie side by side in it.
const ALIGNMENT: usize = 64;

/// The memory of one array, or of several in turn.
pub struct Slot {
    pub ty: Scalar,
    pub len: usize,
    /// Whether its numbers differ between rows. If not, the lanes of a tile share one copy.
    pub differs: bool,
    pub name: String,
    /// The bytes of a row's scratch memory that come before it.
    pub offset: usize,
}

impl Slot {
    pub fn end(&self) -> usize {
        self.offset + (self.len * self.ty.size()).next_multiple_of(ALIGNMENT)
    }
}

/// The first and the last step through which an array must keep its numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Life {
    start: usize,
    end: usize,
}

/// Gives a slot to each array that `steps` use, and changes their accesses to name the slot.
pub fn arrange(computation: &Computation, arguments: &[Argument], steps: &mut [Step]) -> Vec<Slot> {
    let graph = computation.graph;
    if graph.arrays.is_empty() {
        return Vec::new();
    }
    let differing = computation.differing(arguments);
    let mut survey = Survey::default();
    survey.block(steps);
    let mut lives: Vec<_> = survey.uses.iter().map(|(&array, uses)| (survey.life(uses), array)).collect();
    lives.sort_unstable();

    let mut slots: Vec<Slot> = Vec::new();
    let mut taken_until = Vec::new();
    let mut slot_of_array = vec![0; graph.arrays.len()];
    for (life, number) in lives {
        let array = &graph.arrays[number as usize];
        let ty = graph.ty(array.node);
        let differs = differing.binary_search(&array.node).is_ok();
        let suits =
            |&slot: &usize| taken_until[slot] < life.start && slots[slot].ty == ty && slots[slot].differs == differs;
        let closest = (0..slots.len()).filter(suits).min_by_key(|&slot| slots[slot].len.abs_diff(array.len));
        let slot = closest.unwrap_or_else(|| {
            let name = graph.name(array.node).unwrap_or("stored").into();
            slots.push(Slot { ty, len: array.len, differs, name, offset: 0 });
            taken_until.push(life.end);
            slots.len() - 1
        });
        slots[slot].len = slots[slot].len.max(array.len);
        taken_until[slot] = life.end;
        slot_of_array[number as usize] = slot as u32;
    }
    for slot in 1..slots.len() {
        slots[slot].offset = slots[slot - 1].end();
    }
    renumber(steps, &slot_of_array);
    slots
}

/// Where each array is used. Steps are numbered in the order in which they are written.
#[derive(Default)]
struct Survey {
    /// For each step, the last step inside it, or itself.
    ends: Vec<usize>,
    /// The path to the current step: the loops around it, outermost first, and then the step.
    path: Vec<usize>,
    uses: BTreeMap<u32, Uses>,
}

/// The paths to an array's first and last access.
struct Uses {
    first: Vec<usize>,
    last: Vec<usize>,
}

impl Survey {
    fn block(&mut self, steps: &[Step]) {
        for step in steps {
            let number = self.ends.len();
            self.ends.push(number);
            self.path.push(number);
            match step {
                Step::Let { op: Op::Read(access) | Op::Write(access), .. } => {
                    let first_use = || Uses { first: self.path.clone(), last: Vec::new() };
                    self.uses.entry(access.array).or_insert_with(first_use).last.clone_from(&self.path);
                }
                Step::Loop(inner) => self.block(&inner.body),
                _ => {}
            }
            self.ends[number] = self.ends.len() - 1;
            self.path.pop();
        }
    }

    /// An array lives within the innermost loop that holds all its accesses. It need not outlast an iteration of that
    /// loop: the first write of a local is where it is declared, so the local is declared inside.
    fn life(&self, Uses { first, last }: &Uses) -> Life {
        let common_loops = first.iter().zip(last).take_while(|(a, b)| a == b).count().min(first.len() - 1);
        Life { start: first[common_loops], end: self.ends[last[common_loops]] }
    }
}

fn renumber(steps: &mut [Step], slot_of_array: &[u32]) {
    for step in steps {
        match step {
            Step::Let { op: Op::Read(access) | Op::Write(access), .. } => {
                access.array = slot_of_array[access.array as usize];
            }
            Step::Loop(inner) => renumber(&mut inner.body, slot_of_array),
            _ => {}
        }
    }
}
