//! Which steps of a block must come before which.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::Op;
use crate::schedule::Step;

/// Steps are named by their positions in the block. A loop counts as one step.
#[derive(Default)]
pub struct Dependencies {
    definers: FxHashMap<usize, usize>,
    /// For each step, the variables from outside it that it reads.
    pub reads: Vec<Vec<usize>>,
    /// For each step, the steps that it must follow, for their values or for what they do to memory.
    pub earlier: Vec<Vec<usize>>,
}

/// What accesses are kept in order within.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory {
    Slot(u32),
    Stream(u32),
    Records,
    UpdatedArrays,
}

/// The accesses to one `Memory` that a later one may have to follow.
#[derive(Default)]
struct History {
    last_write: Option<usize>,
    reads_since: Vec<usize>,
}

impl Dependencies {
    pub fn new(steps: &[Step], updated_arrays: &[u32]) -> Dependencies {
        let mut dependencies = Dependencies::default();
        let mut histories: FxHashMap<Memory, History> = FxHashMap::default();
        for (position, step) in steps.iter().enumerate() {
            let reads = outside_variables(step);
            let mut earlier: Vec<usize> = reads.iter().filter_map(|&variable| dependencies.definer(variable)).collect();
            step.walk(&mut |inner| {
                let Some((memory, writes)) = access(inner, updated_arrays) else { return };
                let history = histories.entry(memory).or_default();
                earlier.extend(history.last_write);
                if writes {
                    earlier.append(&mut history.reads_since);
                    history.last_write = Some(position);
                } else {
                    history.reads_since.push(position);
                }
            });
            earlier.retain(|&other| other != position);

            dependencies.definers.extend(step.defined_variables().into_iter().map(|variable| (variable, position)));
            dependencies.reads.push(reads);
            dependencies.earlier.push(earlier);
        }
        dependencies
    }

    /// The step that gives a variable, unless it comes from outside the block.
    pub fn definer(&self, variable: usize) -> Option<usize> {
        self.definers.get(&variable).copied()
    }

    /// These steps and all that they must follow.
    pub fn with_all_earlier(&self, mut pending: Vec<usize>) -> impl Iterator<Item = usize> {
        let mut is_found = vec![false; self.earlier.len()];
        while let Some(step) = pending.pop() {
            if !std::mem::replace(&mut is_found[step], true) {
                pending.extend(&self.earlier[step]);
            }
        }
        (0..is_found.len()).filter(move |&step| is_found[step])
    }
}

/// Every variable that gets its value in a step, or in the steps inside it.
pub fn inside_variables(step: &Step) -> FxHashSet<usize> {
    let mut inside = FxHashSet::default();
    step.walk(&mut |step| {
        inside.extend(step.defined_variables());
        if let Step::Loop(inner) = step {
            inside.insert(inner.counter);
        }
    });
    inside
}

fn outside_variables(step: &Step) -> Vec<usize> {
    let mut variables = step.used_variables();
    if let Step::Loop(_) = step {
        let inside = inside_variables(step);
        variables.retain(|variable| !inside.contains(variable));
    }
    variables
}

/// The memory that a step itself touches, and whether it writes there.
fn access(step: &Step, updated_arrays: &[u32]) -> Option<(Memory, bool)> {
    let op = match step {
        Step::Let { op, .. } => *op,
        Step::Store { .. } if !updated_arrays.is_empty() => return Some((Memory::UpdatedArrays, true)),
        _ => return None,
    };
    Some(match op {
        Op::Read(access) => (Memory::Slot(access.array), false),
        Op::Write(access) => (Memory::Slot(access.array), true),
        Op::Emit(access) | Op::Scatter(access) => (Memory::Stream(access.array), true),
        Op::Put { .. } | Op::Push(_) => (Memory::Records, true),
        Op::Input { argument, .. } | Op::InputAt(argument) if updated_arrays.contains(&argument) => {
            (Memory::UpdatedArrays, false)
        }
        _ => return None,
    })
}
