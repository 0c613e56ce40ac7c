//! Lowering loops. Short loops and those that walk an array held in registers are unrolled, and the rest are kept.
//!
//! Whether a loop walks such an array shows only in its body. So lowering first tries to keep it, and starts again if
//! the body stops with [`Stop::Unroll`].

use rustc_hash::FxHashMap;

use super::arrays::{LoopStart, Threshold};
use super::budget::COPIED_PER_STEP;
use super::checks::Failure;
use super::control::require_alike;
use super::exits::Exit;
use super::ranges::{Bounds, Rows};
use super::value::Value;
use super::{Flow, Lowering, Records, Stop};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::{Number, Scalar};
use crate::graph::{Compare, Id, Op};
use crate::hir::{Expr, Role};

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
    /// For each kept loop, by its number, its [`Repetition::most`].
    most: FxHashMap<u32, u64>,
    /// For a loop in one call that has asked to be unrolled, the length up to which it is not tried again. A loop around it
    /// may lower it many times, and each attempt leaves a node for every number that it changes.
    unrolled_up_to: FxHashMap<(usize, *const Expr), u64>,
    /// Whether the program has any root or integral.
    pub may_solve: bool,
    /// How many open-ended loops of those have been lowered.
    searches: usize,
    /// The kept loops that are being searched for one.
    on_trial: Vec<u32>,
}

impl Default for Loops {
    fn default() -> Loops {
        Loops {
            open: Vec::new(),
            copies: 1,
            most: FxHashMap::default(),
            unrolled_up_to: FxHashMap::default(),
            may_solve: false,
            searches: 0,
            on_trial: Vec::new(),
        }
    }
}

impl Loops {
    /// The innermost loop that is kept.
    pub fn innermost(&self) -> Option<u32> {
        self.open.last().copied()
    }
}

/// A loop that is about to be lowered.
pub struct Repetition<'m> {
    /// The body as it is written, which tells this loop from others.
    pub body: &'m Expr,
    pub span: Span,
    /// The locals that it may change, in order.
    pub changed: Vec<usize>,
    pub count: Id,
    /// A constant that `count` does not exceed, as when an array is zipped with a table.
    pub most: Option<u64>,
    /// The values of its variable.
    pub bounds: Bounds,
    /// Whether it is a `while` or a `loop`.
    pub is_open_ended: bool,
}

/// Lowers the iteration with a given number, from 0. It is also told in which rows that number is below the count.
pub type Iteration<'a, 'm> = dyn FnMut(&mut Lowering<'m>, Id, Rows) -> Flow<()> + 'a;

/// A local that a kept loop assigns to.
struct CarriedLocal {
    local: usize,
    /// The carried variable of its first number. Those of the others follow.
    first_carry: u32,
    before: Value,
}

impl<'m> Lowering<'m> {
    pub(super) fn repeat(&mut self, written: &Repetition, iteration: &mut Iteration<'_, 'm>) -> Flow<()> {
        let known = self.graph.as_constant(written.count).map(Number::to_bits).filter(|_| !written.is_open_ended);
        let length = known.or(written.most);
        if length.is_some_and(|length| length > 1) && self.keep_if_it_solves(written, iteration)? {
            return Ok(());
        }
        let site = (self.frame.number, std::ptr::from_ref(written.body));
        let asked_before = self.loops.unrolled_up_to.get(&site).copied().unwrap_or(0);
        if !length.is_some_and(|length| self.is_always_unrolled(length) || length <= asked_before) {
            let is_kept = self.try_to_keep(written, iteration)?;
            if is_kept {
                return Ok(());
            }
            self.loops.unrolled_up_to.insert(site, length.unwrap_or(0).saturating_mul(2).min(limits::UNROLL));
        }
        self.unroll(written, length.unwrap_or(0), iteration)
    }

    /// Keeps a loop that has a root or an integral in its body, whose code is far too long to copy. False for any other.
    fn keep_if_it_solves(&mut self, written: &Repetition, iteration: &mut Iteration<'_, 'm>) -> Flow<bool> {
        let may_solve = self.loops.may_solve && matches!(self.frame.function.role, Role::User | Role::Standard);
        if !may_solve {
            return Ok(false);
        }
        let number = self.loop_start().number;
        let searches = self.loops.searches;
        self.loops.on_trial.push(number);
        let is_kept = self.try_to_keep(written, &mut |this, counter, rows| {
            let outcome = iteration(this, counter, rows);
            let is_error = matches!(outcome, Err(Stop::Error(_)));
            if this.loops.searches == searches || is_error { Err(Stop::Unroll(number)) } else { outcome }
        });
        self.loops.on_trial.pop();
        is_kept
    }

    fn is_always_unrolled(&self, length: u64) -> bool {
        let most_copies = if self.arrays.are_compact() { MOST_COMPACT_COPIES } else { MOST_COPIES };
        let is_short = length <= 1 || (length <= SHORT && self.loops.copies * length <= most_copies);
        is_short || (!self.frame.function.role.is_like_users() && length <= limits::UNROLL)
    }

    fn unroll(&mut self, written: &Repetition, length: u64, iteration: &mut Iteration<'_, 'm>) -> Flow<()> {
        let span = written.span;
        if length > limits::UNROLL {
            let title =
                format!("this loop indexes an array, and is past the limit of {} for unrolling", limits::UNROLL);
            return Err(Diagnostic::new(span, title).help("pass the array as a table, `&[f64]`").costly().into());
        }
        let outside = self.loops.copies;
        self.loops.copies = outside.saturating_mul(length).min(MOST_COPIES);
        let first_exit = self.frame.exits.len();
        let first_node = self.graph.len();
        let outcome = (0..length).try_for_each(|number| {
            let number = self.graph.constant(number as usize);
            let runs = self.graph.compare(Compare::Lt, number, written.count);
            let rows = if self.graph.as_bool(runs).is_some() { Rows::All } else { Rows::NotRefused };
            let run = |this: &mut Self| iteration(this, number, rows).map(|()| Value::unit());
            self.branch(runs, &written.changed, span, run, |_| Ok(Value::unit())).map(drop)
        });
        self.note_loop(span, None, first_node, first_exit);
        self.loops.copies = outside;
        outcome
    }

    /// Keeps a loop and gives true; or, if its body asks to be unrolled, undoes the attempt and gives false.
    fn try_to_keep(&mut self, written: &Repetition, iteration: &mut Iteration<'_, 'm>) -> Flow<bool> {
        let frame = self.frame.clone();
        let failures = self.checks.failures.len();
        let failed = self.checks.failed;
        let records = self.records.as_ref().map(Records::checkpoint);
        let spent = self.iterations.spent;
        let start = self.loop_start();
        self.spend((frame.locals.len() + frame.exits.len()) / COPIED_PER_STEP)?;
        match self.keep(written, start, iteration) {
            Err(Stop::Unroll(wanted)) if wanted == start.number => {}
            outcome => return outcome.map(|()| true),
        }
        self.frame = frame;
        self.checks.failures.truncate(failures);
        self.checks.failed = failed;
        self.iterations.spent = spent;
        self.restore_records(records);
        self.abandon_loop(start);
        Ok(false)
    }

    fn keep(&mut self, written: &Repetition, start: LoopStart, iteration: &mut Iteration<'_, 'm>) -> Flow<()> {
        let owner = start.number;
        let first_node = self.graph.len();
        self.open_loop(written.count);
        self.loops.most.extend(written.most.map(|most| (owner, most)));
        self.open_hoisting(written.body, owner, written.count);
        let carried = self.carry_locals(owner, &written.changed)?;
        self.assume_lengths_stay(written);
        let first_exit = self.frame.exits.len();
        let returned = self.frame.returned;
        let failures = self.checks.failures.len();
        let failed = self.checks.failed;
        let counter = self.graph.add(Op::Counter(owner), Scalar::Usize, &[]);
        let always = self.graph.constant(true);
        let record_count = self.carry_record_count(owner);
        let may_not_end = written.is_open_ended && self.frame.function.role != Role::Solver;
        self.loops.searches += usize::from(written.is_open_ended && !may_not_end);
        let iterations = self.carry_iterations(owner, may_not_end);
        let exhausted = may_not_end.then(|| self.count_iteration()).transpose()?;
        let body = |this: &mut Self| iteration(this, counter, Rows::All).map(|()| Value::unit());
        let completes = self.side(always, body)?.is_some();
        self.note_loop(written.span, Some(owner), first_node, first_exit);
        self.close_loop(start);
        self.close_record_count(record_count);
        let exits = self.take_all_exits(first_exit, written.span)?;
        self.close_locals(written, &carried, completes, &exits)?;
        self.confirm_lengths_stayed(written);
        self.frame.returned = returned;
        self.checks.failed = failed;
        self.close_iterations(iterations);
        self.close_checks(written, owner, failures, !exits.is_empty());
        self.close_exits(owner, exits, &carried, exhausted);
        Ok(())
    }

    /// Turns the checks in the body of the loop `owner`, which are those from position `first` on, into checks of the
    /// loop.
    fn close_checks(&mut self, written: &Repetition, owner: u32, first: usize, has_exits: bool) {
        let hoisted = self.hoist_checks(written.body, owner, first, has_exits || written.is_open_ended);
        let inside = self.take_failures(first);
        hoisted.into_iter().for_each(|failure| self.fail(failure));
        self.guard_loop(owner, written);
        self.apply_guard(owner);
        let Some(failure) = inside else { return };
        self.pass_on_refusal(owner, failure.condition);
        let number = self.first_nonzero(owner, failure.number);
        let none = self.graph.constant(0u32);

        // Where it is harmless, a failed row goes on, so that the loop has no exit and a compiler can unroll it.
        let is_asserted = written.bounds.exclusive_end().is_some_and(|end| self.ranges.is_within_a_table(end));
        let is_innermost = self.graph.loops.len() == owner as usize + 1;
        if !(is_innermost && (self.is_bounded(written) || is_asserted))
            && let Op::Final(carry) = self.graph.node(number).op
        {
            let so_far = self.graph.carries[carry as usize].next;
            self.graph.loops[owner as usize].failing = Some(self.graph.compare(Compare::Ne, so_far, none));
        }

        let condition = self.graph.compare(Compare::Ne, number, none);
        self.fail(Failure { condition, number });
    }

    /// Stops the loop `owner` at any exit from its body, or once it is `exhausted`, and takes those exits after it.
    fn close_exits(&mut self, owner: u32, exits: Vec<Exit>, carried: &[CarriedLocal], exhausted: Option<Id>) {
        let conditions = exits.iter().map(|exit| exit.condition).chain(exhausted);
        let stop = conditions.reduce(|stop, condition| self.graph.or(stop, condition));
        self.graph.loops[owner as usize].stop = stop.filter(|&stop| self.graph.as_bool(stop) != Some(false));
        let void = exhausted.filter(|_| self.checks.are_dropped).map(|id| self.graph.last_value(owner, id));
        for mut exit in exits {
            exit.condition = self.graph.last_value(owner, exit.condition);
            exit.value = self.last_values(owner, &exit.value);
            for (local, value) in &mut exit.locals {
                if carried.iter().any(|carried| carried.local == *local) {
                    value.clone_from(&self.frame.locals[*local]);
                } else if let Some(value) = value
                    && value.leaves().into_iter().any(|id| self.graph.scope(id) >= Some(owner))
                {
                    *value = self.last_values(owner, value);
                }
            }
            if let Some(void) = void {
                exit.condition = self.graph.or(exit.condition, void);
                let locals = exit.locals.iter_mut().filter_map(|(_, value)| value.as_mut());
                locals.chain([&mut exit.value]).for_each(|value| *value = self.void_if(void, value));
            }
            self.push_exit(exit);
        }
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

    /// Gives the carried locals their values after a loop. A row that takes one of the `exits` ends with the values
    /// that it had there. The others keep their first ones unless the body `completes`.
    fn close_locals(
        &mut self,
        written: &Repetition,
        carried: &[CarriedLocal],
        completes: bool,
        exits: &[Exit],
    ) -> Flow<()> {
        let span = written.span;
        let nexts = self.swap_locals(&written.changed, vec![None; written.changed.len()]);
        for &CarriedLocal { local, first_carry, ref before } in carried {
            let position = written.changed.binary_search(&local).unwrap_or_default();
            let mut next = nexts[position].as_ref().filter(|_| completes).unwrap_or(before).clone();
            for exit in exits.iter().rev() {
                if let Some((_, Some(value))) = exit.locals.iter().find(|(known, _)| *known == local) {
                    next = self.merge_local(exit.condition, value, &next, span)?;
                }
            }
            require_alike(before, &next, span)?;
            if absent_parts(before) != absent_parts(&next) {
                let error = Diagnostic::new(span, "a loop cannot pass on an `Option` of a slice or of a closure");
                return Err(error.help("keep its position instead, as an `Option<usize>`").into());
            }
            if before.borrows_long_arrays() || next.borrows_long_arrays() {
                let name = self.frame.name_of(local);
                let error =
                    Diagnostic::new(span, format!("this loop changes which long array the slice `{name}` is of"));
                let help = match before {
                    Value::Table(_) | Value::Unwritten(_) => {
                        "keep the position where it starts, and slice inside the loop"
                    }
                    _ => "give it the type of the array, or choose inside the loop with a `let`",
                };
                return Err(error.help(help).into());
            }
            let after = next.leaves().into_iter().zip(first_carry..).map(|(next, carry)| self.graph.close(carry, next));
            self.frame.locals[local] = Some(before.with_leaves(after));
        }
        Ok(())
    }

    /// Whether a loop ends soon even in a row that does not reach it, or has been refused.
    fn is_bounded(&self, range: &Repetition) -> bool {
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

    /// Keeps the rows that should not run a loop from doing so, since it is costly, and there its bound may be
    /// anything.
    fn guard_loop(&mut self, owner: u32, range: &Repetition) {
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
        let node = self.graph.node(number);
        let next = match (node.op, node.operands()) {
            // With only one check, its last failure has the number of its first.
            (Op::Select, &[condition, a, b]) if b == none && self.graph.as_constant(a).is_some() => {
                self.graph.select(condition, a, earlier)
            }
            (Op::Select, &[condition, a, b]) if a == none && self.graph.as_constant(b).is_some() => {
                self.graph.select(condition, earlier, b)
            }
            _ => {
                let passed = self.graph.compare(Compare::Eq, earlier, none);
                self.graph.select(passed, number, earlier)
            }
        };
        self.graph.close(carry, next)
    }

    /// Asks for a loop to be unrolled, if that may turn `index`, into a list of `length` elements, into a constant.
    pub(super) fn prefer_unrolled(&self, index: Id, length: usize) -> Flow<()> {
        if self.arrays.are_compact() && length <= Threshold::USUAL.elements {
            return Ok(());
        }
        let mut scope = self.graph.scope(index);
        while let Some(owner) = scope.filter(|owner| !self.loops.on_trial.contains(owner)) {
            let count = self.graph.loops[owner as usize].count;
            match self.graph.as_constant(count).map(Number::to_bits).or(self.loops.most.get(&owner).copied()) {
                Some(count) if count <= ITERATIONS_PER_ELEMENT * length as u64 => return Err(Stop::Unroll(owner)),
                Some(_) => break,
                // Unrolling the loop that gives this one its count may make that a constant.
                None => scope = self.graph.scope(count),
            }
        }
        Ok(())
    }
}

fn absent_parts(value: &Value) -> usize {
    let mut count = 0;
    value.walk(&mut |part| count += usize::from(matches!(part, Value::Absent)));
    count
}
