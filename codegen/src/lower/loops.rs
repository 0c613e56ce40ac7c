//! Lowering `for`. Short loops and those that walk an array held in registers are unrolled, and the rest are kept.
//!
//! Whether a loop walks such an array shows only in its body. So lowering first tries to keep it, and starts again if
//! the body stops with [`Stop::Unroll`].

use rustc_hash::FxHashMap;

use super::arrays::{LoopStart, Threshold};
use super::budget::COPIED_PER_STEP;
use super::checks::Failure;
use super::control::require_alike;
use super::ranges::Bounds;
use super::value::Value;
use super::{Exit, Flow, Lowering, Records, Stop};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::{Number, Scalar};
use crate::graph::{Binary, Compare, Id, Op};
use crate::hir::{For, Role};

/// A loop of at most this many iterations is short.
const SHORT: u64 = 16;
/// Short loops are unrolled while they make at most this many copies of a body, counting the loops around them.
const MOST_COPIES: u64 = 64;
const MOST_COMPACT_COPIES: u64 = 4;
/// Choosing an element at run time costs as much as the array is long, so a loop at most this many times longer
/// than an array that it indexes is unrolled.
const ITERATIONS_PER_ELEMENT: u64 = 8;
/// A loop of constant length up to this may run for rows that have been refused.
const HARMLESS: u64 = 1 << 12;

/// The loops around the code being lowered.
pub struct Loops {
    /// Those that are kept, innermost last.
    pub open: Vec<u32>,
    /// The product of the lengths of those that are unrolled.
    copies: u64,
}

impl Default for Loops {
    fn default() -> Loops {
        Loops { open: Vec::new(), copies: 1 }
    }
}

impl Loops {
    /// The innermost loop that is kept.
    pub fn innermost(&self) -> Option<u32> {
        self.open.last().copied()
    }
}

/// The values of a loop's variable.
struct Range {
    bounds: Bounds,
    first: Id,
    /// Adds or subtracts.
    step: Binary,
    count: Id,
}

/// A local that a kept loop assigns to.
struct CarriedLocal {
    local: usize,
    /// The carried variable of its first number. Those of the others follow.
    first_carry: u32,
    before: Value,
}

impl<'m> Lowering<'m> {
    pub(super) fn for_loop(&mut self, written: &'m For, span: Span) -> Flow {
        let range = self.range(written)?;
        let length = self.graph.as_constant(range.count).map(Number::to_bits);
        if !length.is_some_and(|length| self.is_always_unrolled(length)) {
            let is_kept = self.try_to_keep(written, &range, span)?;
            if is_kept {
                return Ok(Value::unit());
            }
        }
        self.unroll(written, &range, length.unwrap_or(0), span)?;
        Ok(Value::unit())
    }

    fn is_always_unrolled(&self, length: u64) -> bool {
        let most_copies = if self.arrays.are_compact() { MOST_COMPACT_COPIES } else { MOST_COPIES };
        let is_short = length <= 1 || (length <= SHORT && self.loops.copies * length <= most_copies);
        is_short || (self.frame.function.role != Role::User && length <= limits::UNROLL)
    }

    fn unroll(&mut self, written: &'m For, range: &Range, length: u64, span: Span) -> Flow<()> {
        if length > limits::UNROLL {
            let title =
                format!("this loop indexes an array, and is past the limit of {} for unrolling", limits::UNROLL);
            return Err(Diagnostic::new(span, title).help("pass the array as a table, `&[f64]`").costly().into());
        }
        let outside = self.loops.copies;
        self.loops.copies = outside.saturating_mul(length).min(MOST_COPIES);
        let outcome = (0..length).try_for_each(|iteration| {
            let iteration = self.graph.constant(iteration as usize);
            self.iterate(written, range, iteration).map(drop)
        });
        self.loops.copies = outside;
        outcome
    }

    fn range(&mut self, written: &'m For) -> Flow<Range> {
        let start = self.scalar(&written.start)?;
        let end = self.scalar(&written.end)?;
        let graph = &mut self.graph;
        let ty = graph.ty(start);
        let wide_start = graph.cast(start, Scalar::Usize);
        let wide_end = graph.cast(end, Scalar::Usize);
        let distance = graph.binary(Binary::Sub, wide_end, wide_start);
        let extra = graph.constant(usize::from(written.inclusive));
        let mut count = graph.binary(Binary::Add, distance, extra);
        if ty.is_signed() || graph.as_constant(start) != Some(Number::zero(ty)) {
            let ordered = graph.compare(Compare::Le, start, end);
            let zero = graph.constant(0usize);
            count = graph.select(ordered, count, zero);
        }
        let bounds = Bounds { start, end, inclusive: written.inclusive };
        let excluded = graph.integer(ty, i128::from(!written.inclusive));
        Ok(if written.reversed {
            Range { bounds, first: graph.binary(Binary::Sub, end, excluded), step: Binary::Sub, count }
        } else {
            Range { bounds, first: start, step: Binary::Add, count }
        })
    }

    /// Lowers the body for the iteration of this number, from 0.
    fn iterate(&mut self, written: &'m For, range: &Range, iteration: Id) -> Flow {
        let offset = self.graph.cast(iteration, self.graph.ty(range.first));
        let variable = self.graph.binary(range.step, range.first, offset);
        if self.graph.as_constant(variable).is_none() {
            self.ranges.variables.insert(variable, range.bounds);
        }
        self.bind(&written.pattern, Some(&Value::Scalar(variable)))?;
        self.expr(&written.body)
    }

    /// Keeps a loop and gives true; or, if its body asks to be unrolled, undoes the attempt and gives false.
    fn try_to_keep(&mut self, written: &'m For, range: &Range, span: Span) -> Flow<bool> {
        let frame = self.frame.clone();
        let failures = self.checks.failures.len();
        let failed = self.checks.failed;
        let records = self.records.as_ref().map(Records::checkpoint);
        let start = self.loop_start();
        self.spend((frame.locals.len() + frame.exits.len()) / COPIED_PER_STEP)?;
        match self.keep(written, range, start, span) {
            Err(Stop::Unroll(wanted)) if wanted == start.number => {}
            outcome => return outcome.map(|()| true),
        }
        self.frame = frame;
        self.checks.failures.truncate(failures);
        self.checks.failed = failed;
        self.restore_records(records);
        self.abandon_loop(start);
        Ok(false)
    }

    fn keep(&mut self, written: &'m For, range: &Range, start: LoopStart, span: Span) -> Flow<()> {
        let owner = start.number;
        self.open_loop(range.count);
        self.open_hoisting(written, owner, range.count);
        let carried = self.carry_locals(owner, &written.assigned)?;
        self.assume_lengths_stay(written);
        let exits = self.frame.exits.len();
        let returned = self.frame.returned;
        let failures = self.checks.failures.len();
        let failed = self.checks.failed;
        let counter = self.graph.add(Op::Counter(owner), Scalar::Usize, &[]);
        let always = self.graph.constant(true);
        let record_count = self.carry_record_count(owner);
        let completes = self.side(always, |this| this.iterate(written, range, counter))?.is_some();
        self.close_loop(start);
        self.close_record_count(record_count);
        self.close_locals(&written.assigned, carried, completes, span)?;
        self.confirm_lengths_stayed(written);
        self.frame.returned = returned;
        self.checks.failed = failed;

        let can_return = self.frame.exits.len() > exits;
        let hoisted = self.hoist_checks(written, owner, failures, can_return);
        let inside = self.take_failures(failures);
        hoisted.into_iter().for_each(|failure| self.fail(failure));
        self.guard_loop(owner, range);
        self.apply_guard(owner);
        if let Some(failure) = inside {
            self.pass_on_refusal(owner, failure.condition);
            let number = self.first_nonzero(owner, failure.number);
            let none = self.graph.constant(0u32);

            // Where it is harmless, a failed row goes on, so that the loop has no exit and a compiler can unroll it.
            let is_asserted = range.bounds.exclusive_end().is_some_and(|end| self.ranges.is_within_a_table(end));
            let is_innermost = self.graph.loops.len() == owner as usize + 1;
            if !(is_innermost && (self.is_bounded(range) || is_asserted))
                && let Op::Final(carry) = self.graph.node(number).op
            {
                let so_far = self.graph.carries[carry as usize].next;
                self.graph.loops[owner as usize].failing = Some(self.graph.compare(Compare::Ne, so_far, none));
            }

            let condition = self.graph.compare(Compare::Ne, number, none);
            self.fail(Failure { condition, number });
        }
        if let Some(exit) = self.take_exits(exits, span)? {
            let can_stop = self.graph.as_bool(exit.condition) != Some(false);
            self.graph.loops[owner as usize].stop = can_stop.then_some(exit.condition);
            let condition = self.graph.last_value(owner, exit.condition);
            let values = self.last_values(owner, &exit.values);
            self.push_exit(Exit { condition, values });
        }
        Ok(())
    }

    /// Replaces each number in the `assigned` locals by a carried variable of the loop `owner`.
    fn carry_locals(&mut self, owner: u32, assigned: &[usize]) -> Flow<Vec<CarriedLocal>> {
        let mut carried = Vec::new();
        for &local in assigned {
            let Some(before) = self.frame.locals[local].clone() else { continue };
            let first_carry = self.graph.carries.len();
            let inside = before.map(&mut |init| {
                let carry = self.graph.carry(owner, init);
                let id = self.graph.add(Op::Carried(carry), self.graph.ty(init), &[]);
                self.name(id, local);
                id
            });
            self.spend(self.graph.carries.len() - first_carry)?;
            self.frame.locals[local] = Some(inside);
            carried.push(CarriedLocal { local, first_carry: first_carry as u32, before });
        }
        Ok(carried)
    }

    /// Gives the `assigned` locals their values after a loop. Unless its body `completes`, they keep their first ones.
    fn close_locals(
        &mut self,
        assigned: &[usize],
        carried: Vec<CarriedLocal>,
        completes: bool,
        span: Span,
    ) -> Flow<()> {
        let nexts = self.swap_locals(assigned, vec![None; assigned.len()]);
        for CarriedLocal { local, first_carry, before } in carried {
            let position = assigned.binary_search(&local).unwrap_or_default();
            let next = nexts[position].as_ref().filter(|_| completes).unwrap_or(&before);
            require_alike(&before, next, span)?;
            if before.borrows_long_arrays() || next.borrows_long_arrays() {
                let name = &self.frame.function.locals[local];
                let error =
                    Diagnostic::new(span, format!("this loop changes which long array the slice `{name}` is of"));
                return Err(error.help("give it the type of the array, or choose inside the loop with a `let`").into());
            }
            let after = next.leaves().into_iter().zip(first_carry..).map(|(next, carry)| self.graph.close(carry, next));
            self.frame.locals[local] = Some(before.with_leaves(after));
        }
        Ok(())
    }

    /// Whether a loop ends soon even in a row that does not reach it, or has been refused.
    fn is_bounded(&self, range: &Range) -> bool {
        match self.graph.as_constant(range.count) {
            Some(count) => count.to_bits() <= HARMLESS,
            None => {
                let ends_at_a_length =
                    range.bounds.exclusive_end().is_some_and(|end| matches!(self.graph.node(end).op, Op::Len(_)));
                // An inner loop over part of a long array then runs alike in all lanes, even where some are refused.
                ends_at_a_length
                    || (self.arrays.use_memory() && self.is_always_below(range.bounds.end, HARMLESS as usize))
            }
        }
    }

    /// Keeps the rows that should not run a loop from doing so, since it is costly, and there its bound may be anything.
    fn guard_loop(&mut self, owner: u32, range: &Range) {
        let is_bounded = self.is_bounded(range);
        let live = self.live();
        self.graph.loops[owner as usize].reached = self.unless_always(live);
        if !is_bounded && self.graph.as_bool(self.checks.failed) != Some(false) {
            self.graph.loops[owner as usize].failed = Some(self.checks.failed);
        }
    }

    /// A condition, unless it always holds.
    pub(super) fn unless_always(&self, condition: Id) -> Option<Id> {
        (self.graph.as_bool(condition) != Some(true)).then_some(condition)
    }

    /// What each number of a value was in a loop's last iteration.
    ///
    /// With arrays in memory, a number that the loop does not change is left as it is. A long list of constants then
    /// stays one, and can still be indexed with a single load.
    fn last_values(&mut self, owner: u32, value: &Value) -> Value {
        let mut known = FxHashMap::default();
        value.map(&mut |id| {
            if self.arrays.use_memory() && self.graph.scope(id) < Some(owner) {
                return id;
            }
            *known.entry(id).or_insert_with(|| self.graph.last_value(owner, id))
        })
    }

    /// The first value other than zero that a check's number had in a loop.
    fn first_nonzero(&mut self, owner: u32, number: Id) -> Id {
        let none = self.graph.constant(0u32);
        let carry = self.graph.carry(owner, none);
        let earlier = self.graph.add(Op::Carried(carry), Scalar::U32, &[]);
        let passed = self.graph.compare(Compare::Eq, earlier, none);
        let next = self.graph.select(passed, number, earlier);
        self.graph.close(carry, next)
    }

    /// Asks for a loop to be unrolled, if that may turn `index`, into a list of `length` elements, into a constant.
    pub(super) fn prefer_unrolled(&self, index: Id, length: usize) -> Flow<()> {
        if self.arrays.are_compact() && length <= Threshold::USUAL.elements {
            return Ok(());
        }
        let mut scope = self.graph.scope(index);
        while let Some(owner) = scope {
            let count = self.graph.loops[owner as usize].count;
            match self.graph.as_constant(count).map(Number::to_bits) {
                Some(count) if count <= ITERATIONS_PER_ELEMENT * length as u64 => return Err(Stop::Unroll(owner)),
                Some(_) => break,
                // Unrolling the loop that gives this one its count may make that a constant.
                None => scope = self.graph.scope(count),
            }
        }
        Ok(())
    }
}
