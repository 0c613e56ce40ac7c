//! Hoisting the work on uniform arguments out of the row.
//!
//! The host runs it once, in a schedule called `prepare`. That reads one word for each number of the uniform arguments,
//! and writes the words that the row reads: first the single values, then each array that the row indexes at run time.

use super::computation::Computation;
use super::stores::CountedLoop;
use super::{Schedule, order};
use crate::base::limits;
use crate::base::signature::{Argument, ArgumentKind};
use crate::graph::{Id, Op};

/// Replaces what is the same in all rows by reads of words. Gives the schedule that computes the words, and their count.
pub fn hoist(row: &mut Computation, arguments: &[Argument], varying: &[bool]) -> (Schedule, usize) {
    let is_uniform = |argument: usize| arguments[argument].kind() == ArgumentKind::Uniform;
    let given = Words::new(arguments, 0, is_uniform);
    let live = row.live();

    let in_rows: Vec<Id> = live.iter().copied().filter(|id| varying[id.index()]).collect();
    let mut split = Split::new(row, arguments, row.frontier(varying), &in_rows);
    if split.arrays.end > limits::UNIFORM_NUMBERS {
        // The results would not fit in a kernel's parameter. So the row takes the arguments, which do, and does the work.
        let is_given = |id: &Id| matches!(row.nodes[id.index()].op, op @ Op::Input { .. } if given.read(op).is_some());
        split = Split::new(row, arguments, live.iter().copied().filter(is_given).collect(), &live);
    }

    let mut prepare = Computation { roots: split.values.clone(), sinks: Vec::new(), ..row.clone() };
    given.replace_reads(&mut prepare);
    let mut prepare = order::schedule(&prepare);
    for (argument, declared) in arguments.iter().enumerate() {
        let Some(first_word) = split.arrays.firsts[argument] else { continue };
        let Some(read) = given.read(Op::InputAt(argument as u32)) else { continue };
        let mut copy = CountedLoop::new(&mut prepare, declared.field.count());
        let position = copy.counter();
        let number = copy.compute(read, declared.field.ty, vec![position]);
        copy.store(first_word as usize, position, number);
    }

    for (&id, word) in split.values.iter().zip(0..) {
        row.replace(id, Op::Word(word), &[]);
    }
    split.arrays.replace_reads(row);
    (prepare, split.arrays.end)
}

/// The words that the row reads.
struct Split<'a> {
    /// The node that each of the first words holds.
    values: Vec<Id>,
    arrays: Words<'a>,
}

impl<'a> Split<'a> {
    /// Passes whole each uniform array that one of `in_rows` indexes at run time, and those of `values` that are not in
    /// such an array.
    fn new(row: &Computation, arguments: &'a [Argument], mut values: Vec<Id>, in_rows: &[Id]) -> Split<'a> {
        let mut is_whole = vec![false; arguments.len()];
        for id in in_rows {
            if let Op::InputAt(argument) = row.nodes[id.index()].op {
                is_whole[argument as usize] = arguments[argument as usize].kind() == ArgumentKind::Uniform;
            }
        }
        values.retain(
            |id| !matches!(row.nodes[id.index()].op, Op::Input { argument, .. } if is_whole[argument as usize]),
        );
        let arrays = Words::new(arguments, values.len(), |argument| is_whole[argument]);
        Split { values, arrays }
    }
}

/// Some arguments, laid out one after another with a word for each number.
struct Words<'a> {
    arguments: &'a [Argument],
    /// The first word of each argument that is among them.
    firsts: Vec<Option<u32>>,
    end: usize,
}

impl<'a> Words<'a> {
    fn new(arguments: &'a [Argument], start: usize, is_included: impl Fn(usize) -> bool) -> Words<'a> {
        let mut words = Words { arguments, firsts: vec![None; arguments.len()], end: start };
        for argument in (0..arguments.len()).filter(|&argument| is_included(argument)) {
            words.firsts[argument] = Some(words.end as u32);
            words.end += arguments[argument].field.count();
        }
        words
    }

    /// The read of a word that does what `op` does, if `op` reads one of these arguments.
    fn read(&self, op: Op) -> Option<Op> {
        match op {
            Op::Input { argument, element } => Some(Op::Word(self.firsts[argument as usize]? + element)),
            Op::InputAt(argument) => {
                let len = self.arguments[argument as usize].field.count() as u32;
                Some(Op::WordAt { first: self.firsts[argument as usize]?, len })
            }
            _ => None,
        }
    }

    fn replace_reads(&self, computation: &mut Computation) {
        if self.firsts.iter().all(Option::is_none) {
            return;
        }
        for id in computation.live() {
            let node = computation.nodes[id.index()];
            if let Some(read) = self.read(node.op) {
                computation.replace(id, read, node.operands());
            }
        }
    }
}
