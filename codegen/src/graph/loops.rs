//! Loops, and the variables that they carry.

use super::{Binary, Compare, Graph, Id, Node, Op};
use crate::base::number::{Number, Scalar};

/// Runs `count` times, or until `stop` holds at the end of an iteration.
///
/// The last three conditions say when a row has no use for the loop. It may then leave it, or go on beside other rows,
/// whichever suits the target. Nothing but the number of a failed check may depend on which it does.
#[derive(Clone)]
pub struct Loop {
    pub parent: Option<u32>,
    pub count: Id,
    /// The count in every row that has a use for the loop, if `count` is made 0 in some others.
    pub full_count: Option<Id>,
    pub stop: Option<Id>,
    /// Whether the counter runs down to 0. Such a loop has no `stop`.
    pub descending: bool,
    /// The branches that lead to it. Where they are not taken, `count` may be anything.
    pub reached: Option<Id>,
    /// Whether the row has been refused before the loop.
    pub failed: Option<Id>,
    /// Whether it has been refused in this iteration or an earlier one.
    pub failing: Option<Id>,
    /// Whether `stop` is made of those exits alone, once they have been folded into it.
    pub stops_only_when_void: bool,
}

/// A variable that a loop passes from one iteration to the next.
#[derive(Clone, Copy)]
pub struct Carry {
    /// The number of the loop.
    pub owner: u32,
    pub init: Id,
    pub next: Id,
}

impl Loop {
    /// The count of a `while` or `loop`, which only its `stop` ends. It says nothing of how long the loop runs.
    pub const OPEN_ENDED: usize = usize::MAX;

    /// One that every row runs to its end.
    pub fn new(parent: Option<u32>, count: Id) -> Loop {
        Loop {
            parent,
            count,
            full_count: None,
            stop: None,
            descending: false,
            reached: None,
            failed: None,
            failing: None,
            stops_only_when_void: false,
        }
    }

    /// The conditions under which a row has no use for it.
    pub fn exits(&self) -> impl Iterator<Item = Id> {
        [self.reached, self.failed, self.failing].into_iter().flatten()
    }
}

impl Graph {
    /// The node for a carried variable after its loop, if there is one.
    pub fn find_final(&self, carry: u32) -> Option<Id> {
        let ty = self.ty(self.carries[carry as usize].init);
        self.interned.get(&Node::new(Op::Final(carry), ty, &[])).copied()
    }

    /// Adds a loop, and returns its number.
    pub fn add_loop(&mut self, header: Loop) -> u32 {
        self.loops.push(header);
        self.loops.len() as u32 - 1
    }

    pub fn counter(&mut self, owner: u32) -> Id {
        self.add(Op::Counter(owner), Scalar::Usize, &[])
    }

    /// Adds a variable to a loop and returns its number. Its next value is to be filled in.
    pub fn carry(&mut self, owner: u32, init: Id) -> u32 {
        self.carries.push(Carry { owner, init, next: init });
        self.carries.len() as u32 - 1
    }

    /// A carried variable at the start of an iteration.
    pub fn carried(&mut self, carry: u32) -> Id {
        self.add(Op::Carried(carry), self.ty(self.carries[carry as usize].init), &[])
    }

    /// Gives a carried variable its next value, and returns its value after the loop.
    pub fn close(&mut self, carry: u32, next: Id) -> Id {
        let entry = &mut self.carries[carry as usize];
        entry.next = next;
        let init = entry.init;
        if self.node(next).op == Op::Carried(carry) {
            return init;
        }
        self.add(Op::Final(carry), self.ty(init), &[])
    }

    /// What a node was in a loop's last iteration; zero if there was none.
    pub fn last_value(&mut self, owner: u32, id: Id) -> Id {
        let zero = self.constant(Number::zero(self.ty(id)));
        let carry = self.carry(owner, zero);
        self.close(carry, id)
    }

    /// Combines the values that a `usize` has in the iterations of the loop `scope`, and of those around it that are inside
    /// `outer`. It starts from 0.
    pub fn fold_over_loops(
        &mut self,
        mut value: Id,
        scope: Option<u32>,
        outer: Option<u32>,
        combine: fn(&mut Graph, Id, Id) -> Id,
    ) -> Id {
        let zero = self.constant(0usize);
        let owners: Vec<u32> = self.loops_from(scope).take_while(|&owner| Some(owner) != outer).collect();
        for owner in owners {
            let carry = self.carry(owner, zero);
            let so_far = self.carried(carry);
            let next = combine(self, so_far, value);
            value = self.close(carry, next);
        }
        value
    }

    /// Keeps rows out of the loop `scope`, and of the program's loops around it, if their results are void by `condition`.
    pub fn skip_loops(&mut self, scope: Option<u32>, condition: Id) {
        if self.as_bool(condition) == Some(false) {
            return;
        }
        for owner in self.loops_from(scope).filter(|&owner| Some(owner) != self.outer).collect::<Vec<_>>() {
            let failed = self.loops[owner as usize].failed;
            self.loops[owner as usize].failed = Some(failed.map_or(condition, |failed| self.or(failed, condition)));
        }
    }

    /// A loop and those around it.
    pub fn loops_from(&self, innermost: Option<u32>) -> impl Iterator<Item = u32> {
        std::iter::successors(innermost, |&inner| self.loops[inner as usize].parent)
    }

    /// The sum of two integers.
    pub fn plus(&mut self, a: Id, b: Id) -> Id {
        self.binary(Binary::Add, a, b)
    }

    /// The product of two integers.
    pub fn times(&mut self, a: Id, b: Id) -> Id {
        self.binary(Binary::Mul, a, b)
    }

    /// The greater of two integers.
    pub fn greater(&mut self, a: Id, b: Id) -> Id {
        let is_zero = |id: Id| self.as_constant(id).is_some_and(|number| number.to_bits() == 0);
        if is_zero(a) && !self.ty(a).is_signed() {
            return b;
        }
        let is_first = self.compare(Compare::Gt, a, b);
        self.select(is_first, a, b)
    }

    /// The lesser of two integers.
    pub fn lesser(&mut self, a: Id, b: Id) -> Id {
        let is_first = self.compare(Compare::Lt, a, b);
        self.select(is_first, a, b)
    }
}
