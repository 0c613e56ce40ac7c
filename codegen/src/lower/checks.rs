//! Checks that can refuse a row. Each distinct message has a number, from 1.

use rustc_hash::FxHashMap;

use super::{Flow, Lowering};
use crate::base::limits;
use crate::graph::{Graph, Id};

/// The checks so far.
pub struct Checks {
    /// In the order in which they run.
    pub failures: Vec<Failure>,
    /// Whether any of them has failed.
    pub failed: Id,
    pub messages: Vec<String>,
    numbers: FxHashMap<String, usize>,
    /// Checks are dropped inside derivative rules, so that every order refuses the same rows.
    pub are_dropped: bool,
}

/// How a check can fail, or the first of several.
#[derive(Clone, Copy)]
pub struct Failure {
    pub condition: Id,
    pub number: Id,
}

impl Checks {
    pub fn new(graph: &mut Graph) -> Checks {
        Checks {
            failures: Vec::new(),
            failed: graph.constant(false),
            messages: Vec::new(),
            numbers: FxHashMap::default(),
            are_dropped: false,
        }
    }

    /// Gives the next numbers to these messages, whether or not any check has them.
    pub fn reserve(&mut self, messages: &[String]) {
        for message in messages {
            self.number(message.clone());
        }
    }

    fn number(&mut self, message: String) -> usize {
        *self.numbers.entry(message).or_insert_with_key(|message| {
            self.messages.push(message.clone());
            self.messages.len()
        })
    }
}

impl Lowering<'_> {
    /// Whether a row gets to the code being lowered without having failed a check.
    pub(super) fn running(&mut self) -> Id {
        let live = self.live();
        let passed = self.graph.not(self.checks.failed);
        self.graph.and(live, passed)
    }

    /// Refuses the rows that get here with `condition` false.
    pub(super) fn require(&mut self, condition: Id, message: impl FnOnce(&Self) -> String) -> Flow<()> {
        if self.checks.are_dropped || self.graph.as_bool(condition) == Some(true) {
            return Ok(());
        }
        let live = self.live();
        let broken = self.graph.not(condition);
        if self.graph.implies(live, condition) {
            return Ok(());
        }
        let fails = self.graph.and(live, broken);
        let message = message(self);
        let number = self.checks.number(message);
        if number > limits::CHECKS {
            return Err(self.too_large(limits::CHECKS, "different checks"));
        }
        let number = self.graph.constant(number as u32);
        self.fail(Failure { condition: fails, number });
        Ok(())
    }

    pub(super) fn fail(&mut self, failure: Failure) {
        self.checks.failures.push(failure);
        self.checks.failed = self.graph.or(self.checks.failed, failure.condition);
    }

    /// Removes the failures from position `first` on, and merges them into one, whose number is that of the earliest
    /// to happen or else 0. `None` if none of them can happen.
    pub(super) fn take_failures(&mut self, first: usize) -> Option<Failure> {
        let failures = self.checks.failures.split_off(first);
        let none = Failure { condition: self.graph.constant(false), number: self.graph.constant(0u32) };
        let merged = failures.iter().rev().fold(none, |later, failure| Failure {
            condition: self.graph.or(failure.condition, later.condition),
            number: self.graph.select(failure.condition, failure.number, later.number),
        });
        (merged.number != none.number).then_some(merged)
    }
}
