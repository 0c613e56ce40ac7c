//! Lowering `return`, `break` and `continue`.
//!
//! Each is an *exit*: the condition under which a row takes it, with the values that the row takes along. The code
//! after it is lowered as if nothing had happened, and the exits are merged where they lead.

use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::base::diagnostic::Span;
use crate::graph::Id;

/// Where an exit leads.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Caller,
    /// The end of the block with this label.
    Label(usize),
    /// The end of the loop of an adaptor such as `take_while`. The number is how many labels are around it.
    Adaptor(usize),
}

#[derive(Clone)]
pub struct Exit {
    pub target: Target,
    pub condition: Id,
    /// For `return`, a list of the function's result and then the last value of each `&mut` parameter.
    pub value: Value,
    /// The locals that may have changed since the target's block began, with their values.
    pub locals: Vec<(usize, Option<Value>)>,
}

impl Lowering<'_> {
    /// Notes a `return` of this value.
    pub(super) fn exit(&mut self, value: Value) -> Stop {
        let updated = self.frame.updated.iter().filter_map(|&local| self.frame.locals[local].clone());
        self.leave(Target::Caller, Value::list([value].into_iter().chain(updated).collect()))
    }

    /// Notes that the rows that get here leave for `target`.
    pub(super) fn leave(&mut self, target: Target, value: Value) -> Stop {
        let (_, changed) =
            self.frame.labels.iter().rfind(|(known, _)| *known == target).expect("the checker found its block");
        let locals = changed.iter().map(|&local| (local, self.frame.locals[local].clone())).collect();
        self.push_exit(Exit { target, condition: self.frame.branch, value, locals });
        Stop::Returned
    }

    pub(super) fn push_exit(&mut self, exit: Exit) {
        self.frame.returned = self.graph.or(self.frame.returned, exit.condition);
        self.frame.exits.push(exit);
    }

    /// Lowers a block that `break` can leave.
    pub(super) fn labelled(
        &mut self,
        target: Target,
        assigned: &[usize],
        span: Span,
        body: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let first = self.frame.exits.len();
        let returned = self.frame.returned;
        let changed = self.frame.changed_by(assigned);
        self.spend(changed.len())?;
        self.frame.labels.push((target, changed));
        // The value of the last expression leaves as if by `break`.
        let stop = match body(self) {
            Ok(value) => self.leave(target, value),
            Err(stop) => stop,
        };
        self.frame.labels.pop();
        let Stop::Returned = stop else { return Err(stop) };
        let exit = self.take_exits(first, target, span)?;
        let others = self.frame.exits[first..].iter();
        self.frame.returned = others.fold(returned, |returned, other| self.graph.or(returned, other.condition));
        let exit = exit.ok_or(Stop::Returned)?;
        for (local, value) in exit.locals {
            self.frame.locals[local] = value;
        }
        Ok(exit.value)
    }

    /// Removes the exits to `target` from position `first` on, and merges them into one with the values of the earliest
    /// to be taken. The others stay, for the rows that have taken none of these before them.
    pub(super) fn take_exits(&mut self, first: usize, target: Target, span: Span) -> Flow<Option<Exit>> {
        let mut taken: Vec<Exit> = Vec::new();
        let mut has_left = self.graph.constant(false);
        let mut counted = 0;
        for mut exit in self.frame.exits.split_off(first) {
            if exit.target == target {
                taken.push(exit);
                continue;
            }
            has_left = taken[counted..].iter().fold(has_left, |left, earlier| self.graph.or(left, earlier.condition));
            counted = taken.len();
            let stays = self.graph.not(has_left);
            exit.condition = self.graph.and(exit.condition, stays);
            self.frame.exits.push(exit);
        }
        let Some(last) = taken.pop() else { return Ok(None) };
        taken.into_iter().rev().try_fold(last, |later, exit| self.merge_exits(exit, later, span)).map(Some)
    }

    fn merge_exits(&mut self, earlier: Exit, mut later: Exit, span: Span) -> Flow<Exit> {
        later.condition = self.graph.or(earlier.condition, later.condition);
        later.value = self.merge_value(earlier.condition, &earlier.value, &later.value, span)?;
        for ((_, a), (_, b)) in earlier.locals.iter().zip(&mut later.locals) {
            // A local that only one of them gives a value has none afterwards.
            *b = match (a, &*b) {
                (Some(a), Some(b)) => Some(self.merge_local(earlier.condition, a, b, span)?),
                _ => None,
            };
        }
        Ok(later)
    }

    /// Removes the exits from position `first` on, and merges them into one for each target. A row takes the first of
    /// those whose condition holds.
    pub(super) fn take_all_exits(&mut self, first: usize, span: Span) -> Flow<Vec<Exit>> {
        let mut merged = Vec::new();
        while let Some(target) = self.frame.exits.get(first).map(|exit| exit.target) {
            merged.extend(self.take_exits(first, target, span)?);
        }
        // Each has been narrowed to give way to those that were taken before it, but not to those after it.
        merged.reverse();
        Ok(merged)
    }
}
