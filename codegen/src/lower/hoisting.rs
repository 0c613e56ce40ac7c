//! Moving the checks of indices, and the clamps that keep them safe, out of a loop.
//!
//! In `for j in 0..d { s += w[k * d + j] }` the index moves by a constant step, so the iteration in which it would
//! leave the table is known before the loop. If all of a loop's checks are of that kind and it has no `break` or
//! `return`, they become one check before it, which refuses the same rows with the same messages.
//!
//! A position in a `Vec` must be in range even in a row that is refused or short. Such a row skips the loop instead:
//! the loop gets a *guard*, without which its count is 0.

use rustc_hash::FxHashMap;

use super::checks::Failure;
use super::ranges::Rows;
use super::{Flow, Lowering};
use crate::base::number::Scalar;
use crate::graph::{Binary, Compare, Id, Op};
use crate::hir::Expr;

/// How many operations deep an index is taken apart.
const DEEPEST_INDEX: usize = 8;

/// What is known of each kept loop, by its number.
#[derive(Default)]
pub struct Hoisting {
    loops: FxHashMap<u32, Candidate>,
    guards: FxHashMap<u32, Id>,
}

/// A loop whose checks may be hoisted.
struct Candidate {
    /// The iterations that the source asks for.
    count: Id,
    /// Whether a row gets to the loop.
    live: Id,
    /// In the order in which they run.
    checks: Vec<IndexCheck>,
    /// Whether a clamp was left out because a row that will fail one of the checks skips the loop.
    is_relied_on: bool,
}

/// A check of `index < length` in every iteration.
#[derive(Clone, Copy)]
struct IndexCheck {
    index: Id,
    length: Id,
    /// How many iterations would pass it before one fails.
    passes: Id,
    /// The number of its message.
    number: Id,
}

/// An integer that is `first + step * counter`, with wrapping arithmetic.
#[derive(Clone, Copy)]
struct Progression {
    first: Id,
    step: i64,
}

impl Lowering<'_> {
    /// Starts to collect the checks of the loop that has just been opened.
    pub(super) fn open_hoisting(&mut self, body: &Expr, owner: u32, count: Id) {
        if !self.arrays.exceptions.checked_inside.contains(&std::ptr::from_ref(body)) {
            let candidate = Candidate { count, live: self.live(), checks: Vec::new(), is_relied_on: false };
            self.hoisting.loops.insert(owner, candidate);
        }
    }

    /// Refuses the rows in which `inside`, which is `index < length`, is false.
    pub(super) fn check_index(
        &mut self,
        index: Id,
        length: Id,
        inside: Id,
        message: impl FnOnce(&Self) -> String,
    ) -> Flow<()> {
        if self.earlier_check(index, length).is_some() {
            return Ok(());
        }
        let failures = self.checks.failures.len();
        self.require(inside, message)?;
        let live = self.live();
        if let Some(&Failure { number, .. }) = self.checks.failures.get(failures)
            && let Some(owner) = self.loops.innermost()
            && self.hoisting.loops.get(&owner).is_some_and(|candidate| candidate.live == live)
            && self.graph.scope(length) < Some(owner)
            && let Some(progression) = self.progression(index, owner, DEEPEST_INDEX)
        {
            let passes = self.iterations_below(progression, length);
            let candidate = self.hoisting.loops.get_mut(&owner).expect("it was found above");
            candidate.checks.push(IndexCheck { index, length, passes, number });
        }
        Ok(())
    }

    /// The check that every iteration of the innermost loop has made of this index by now, if it may be hoisted.
    fn earlier_check(&self, index: Id, length: Id) -> Option<IndexCheck> {
        let candidate = self.hoisting.loops.get(&self.loops.innermost()?)?;
        candidate.checks.iter().copied().find(|check| check.index == index && check.length == length)
    }

    /// Tries to make the innermost loop run only in rows where `fits` holds and `index` stays below `length`, and says
    /// whether it did. `fits` may be false only in rows whose results are void.
    pub(super) fn guard_access(&mut self, index: Id, length: Id, fits: Id) -> bool {
        let Some(owner) = self.loops.innermost() else { return false };
        // An index that does not change could be used after the loop, and its clamp is outside the loop anyway.
        if self.graph.scope(index) != Some(owner) || self.graph.scope(fits) >= Some(owner) {
            return false;
        }
        let mut guard = fits;
        if !self.is_below(index, length, Rows::All) {
            let Some(check) = self.earlier_check(index, length) else { return false };
            let candidate = self.hoisting.loops.get_mut(&owner).expect("the check belongs to it");
            candidate.is_relied_on = true;
            let passes_all = self.graph.compare(Compare::Le, candidate.count, check.passes);
            guard = self.graph.and(guard, passes_all);
        }
        let so_far = self.hoisting.guards.entry(owner).or_insert(guard);
        *so_far = self.graph.and(*so_far, guard);
        true
    }

    /// Gives a finished loop no iterations in the rows where its guard is false.
    pub(super) fn apply_guard(&mut self, owner: u32) {
        let Some(guard) = self.hoisting.guards.remove(&owner) else { return };
        let zero = self.graph.constant(0usize);
        let count = self.graph.loops[owner as usize].count;
        self.graph.loops[owner as usize].count = self.graph.select(guard, count, zero);
        self.graph.loops[owner as usize].full_count = Some(count);
    }

    /// After a loop's body, replaces its failures, which are those from position `first` on, by one that is known
    /// before the loop. `None` if they must stay inside it, or there are none.
    pub(super) fn hoist_checks(&mut self, body: &Expr, owner: u32, first: usize, can_leave: bool) -> Option<Failure> {
        let Candidate { count, live, checks, is_relied_on } = self.hoisting.loops.remove(&owner)?;
        if checks.is_empty() || can_leave || self.checks.failures.len() != first + checks.len() {
            if is_relied_on {
                self.arrays.new_exceptions.checked_inside.insert(body);
            }
            return None;
        }
        self.checks.failures.truncate(first);
        let mut passes = checks[0].passes;
        let mut number = checks[0].number;
        for check in &checks[1..] {
            let is_sooner = self.graph.compare(Compare::Lt, check.passes, passes);
            passes = self.graph.select(is_sooner, check.passes, passes);
            number = self.graph.select(is_sooner, check.number, number);
        }
        let fails = self.graph.compare(Compare::Lt, passes, count);
        Some(Failure { condition: self.graph.and(live, fails), number })
    }

    /// An integer of 64 bits as a progression in the counter of the loop `owner`, if it is one.
    fn progression(&mut self, id: Id, owner: u32, depth: usize) -> Option<Progression> {
        if self.graph.scope(id) < Some(owner) {
            return Some(Progression { first: id, step: 0 });
        }
        let depth = depth.checked_sub(1)?;
        let node = self.graph.node(id);
        match (node.op, node.operands()) {
            (Op::Counter(_), _) => Some(Progression { first: self.graph.constant(0usize), step: 1 }),
            (Op::Cast, &[operand]) if node.ty.is_integer() => {
                // A narrower integer would wrap sooner, but a loop's variable never does.
                let from = self.graph.ty(operand);
                let is_exact = from.size() == Scalar::Usize.size() || self.ranges.variables.contains_key(&operand);
                let inner = (from.is_integer() && is_exact).then(|| self.progression(operand, owner, depth))??;
                Some(Progression { first: self.graph.cast(inner.first, node.ty), ..inner })
            }
            (Op::Binary(op), &[a, b]) => {
                let left = self.progression(a, owner, depth)?;
                let right = self.progression(b, owner, depth)?;
                let step = match op {
                    Binary::Add => left.step.checked_add(right.step)?,
                    Binary::Sub => left.step.checked_sub(right.step)?,
                    Binary::Mul => left.step.checked_mul(self.graph.as_constant(b)?.to_i128().try_into().ok()?)?,
                    _ => return None,
                };
                Some(Progression { first: self.graph.binary(op, left.first, right.first), step })
            }
            _ => None,
        }
    }

    /// How many terms of a progression are below `length`, before the first that is not.
    fn iterations_below(&mut self, Progression { first, step }: Progression, length: Id) -> Id {
        let graph = &mut self.graph;
        let zero = graph.constant(0usize);
        let one = graph.constant(1usize);
        let stride = graph.constant(step.unsigned_abs() as usize);
        let ahead = graph.binary(Binary::Sub, length, first);
        let terms = match step {
            0 => graph.constant(usize::MAX),
            1 => ahead,
            _ => {
                let room = if step > 0 { graph.binary(Binary::Sub, ahead, one) } else { first };
                let further = graph.binary(Binary::Div, room, stride);
                graph.binary(Binary::Add, further, one)
            }
        };
        let starts_inside = graph.compare(Compare::Lt, first, length);
        graph.select(starts_inside, terms, zero)
    }
}
