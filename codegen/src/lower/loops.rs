//! Lowering `for`: short loops and those that walk an array are unrolled, and the rest are kept.

use rustc_hash::FxHashMap;

use super::control::require_alike;
use super::length::Short;
use super::sweeps::Before;
use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::{Number, Scalar};
use crate::graph::{Binary, Compare, Id, Loop, Op};
use crate::hir::{For, Role};

/// A loop this short is unrolled, unless it is inside others that already make this many copies.
const SHORT: u64 = 16;
const COPIES: u64 = 64;
const COMPACT_COPIES: u64 = 4;
/// Choosing an element at run time costs as much as the array is long, so a loop at most this many times longer
/// than an array that it indexes is unrolled.
const PASSES_OVER_ARRAY: u64 = 8;
/// A loop of constant length up to this may run for rows that do not reach it.
const HARMLESS: u64 = 1 << 12;

/// The values of a loop's variable.
struct Range {
    first: Id,
    step: Binary,
    count: Id,
    /// The exclusive upper bound, where there is one.
    end: Option<Id>,
}

impl<'m> Lowering<'m> {
    pub(super) fn repetition(&mut self, repetition: &'m For, span: Span) -> Flow {
        let range = self.range(repetition)?;
        let length = self.graph.as_constant(range.count).map(Number::to_bits);
        let copies = if self.is_compact() { COMPACT_COPIES } else { COPIES };
        let short = |length| length <= 1 || (length <= SHORT && self.unrolled * length <= copies);
        if !length
            .is_some_and(|length| short(length) || self.frame.function.role != Role::User && length <= limits::UNROLL)
        {
            let owner = self.graph.loops.len() as u32;
            let saved = (self.frame.clone(), self.failures.len(), self.failed, self.pushed);
            let start = self.before_loop();
            self.spend((saved.0.locals.len() + saved.0.exits.len()) / 16)?;
            match self.keep(repetition, &range, start, span) {
                Err(Stop::Unroll(wanted)) if wanted == owner => {}
                kept => return kept.map(|()| Value::unit()),
            }
            (self.frame, self.failed, self.pushed) = (saved.0, saved.2, saved.3);
            self.failures.truncate(saved.1);
            self.abandon_loop(start);
        }
        let length = length.unwrap_or(0);
        if length > limits::UNROLL {
            let title =
                format!("this loop indexes an array, and is past the limit of {} for unrolling", limits::UNROLL);
            return Err(Diagnostic::new(span, title).help("pass the array as a table, `&[f64]`").into());
        }
        let outside = self.unrolled;
        self.unrolled = outside.saturating_mul(length).min(COPIES);
        let unrolled = (0..length).try_for_each(|iteration| {
            let iteration = self.graph.constant(iteration as usize);
            self.iterate(repetition, &range, iteration).map(drop)
        });
        self.unrolled = outside;
        unrolled.map(|()| Value::unit())
    }

    fn range(&mut self, repetition: &'m For) -> Flow<Range> {
        let (start, end) = (self.scalar(&repetition.start)?, self.scalar(&repetition.end)?);
        let (ty, graph) = (self.graph.ty(start), &mut self.graph);
        let (wide_start, wide_end) = (graph.cast(start, Scalar::Usize), graph.cast(end, Scalar::Usize));
        let (distance, extra) =
            (graph.binary(Binary::Sub, wide_end, wide_start), graph.constant(usize::from(repetition.inclusive)));
        let mut count = graph.binary(Binary::Add, distance, extra);
        if ty.is_signed() || graph.as_constant(start) != Some(Number::zero(ty)) {
            let (ordered, zero) = (graph.compare(Compare::Le, start, end), graph.constant(0usize));
            count = graph.select(ordered, count, zero);
        }
        let past = graph.integer(ty, i128::from(!repetition.inclusive));
        let (first, step) = if repetition.reversed {
            (graph.binary(Binary::Sub, end, past), Binary::Sub)
        } else {
            (start, Binary::Add)
        };
        Ok(Range { first, step, count, end: (!repetition.inclusive).then_some(end) })
    }

    /// The loop's variable in one iteration.
    fn variable(&mut self, range: &Range, iteration: Id) -> Id {
        let offset = self.graph.cast(iteration, self.graph.ty(range.first));
        let variable = self.graph.binary(range.step, range.first, offset);
        if let Some(end) = range.end.filter(|_| self.graph.as_constant(variable).is_none()) {
            self.bounds.insert(variable, end);
        }
        variable
    }

    fn iterate(&mut self, repetition: &'m For, range: &Range, iteration: Id) -> Flow {
        let variable = self.variable(range, iteration);
        self.bind(&repetition.pattern, Some(&Value::Scalar(variable)))?;
        self.expr(&repetition.body)
    }

    fn keep(&mut self, repetition: &'m For, range: &Range, start: Before, span: Span) -> Flow<()> {
        let owner = self.graph.loops.len() as u32;
        let (count, bounded) = self.guarded_count(range);
        self.open_loop(range.count);
        let mut carried = Vec::new();
        for &local in &repetition.assigned {
            let Some(before) = self.frame.locals[local].clone() else { continue };
            let first = self.graph.carries.len();
            let inside = before.map(&mut |init| {
                let carry = self.graph.carry(owner, init);
                let id = self.graph.add(Op::Carried(carry), self.graph.ty(init), &[]);
                self.name(id, local);
                id
            });
            self.spend(self.graph.carries.len() - first)?;
            self.frame.locals[local] = Some(inside);
            carried.push((local, first, before));
        }
        let (exits, returned, failures, failed) =
            (self.frame.exits.len(), self.frame.returned, self.failures.len(), self.failed);
        let (counter, always) = (self.graph.add(Op::Counter(owner), Scalar::Usize, &[]), self.graph.constant(true));
        let pushed = self.carry_pushed(owner);
        let completes = self.side(always, |this| this.iterate(repetition, range, counter))?.is_some();
        self.close_loop(start);
        self.close_pushed(pushed);
        let nexts = self.swap_locals(&repetition.assigned, vec![None; repetition.assigned.len()]);
        for (local, first, before) in carried {
            let position = repetition.assigned.binary_search(&local).unwrap_or_default();
            let next = nexts[position].as_ref().filter(|_| completes).unwrap_or(&before);
            require_alike(&before, next, span)?;
            if self.memory.allowed && (before.has_views() || next.has_views()) {
                let name = &self.frame.function.locals[local];
                let error =
                    Diagnostic::new(span, format!("this loop changes which long array the slice `{name}` is of"));
                return Err(error.help("give it the type of the array, or choose inside the loop with a `let`").into());
            }
            let after = next.leaves().into_iter().zip(first as u32..).map(|(next, carry)| self.close(carry, next));
            self.frame.locals[local] = Some(before.with_leaves(after));
        }
        (self.frame.returned, self.failed) = (returned, failed);
        let mut stop = self.graph.constant(false);
        if let Some((fails, number)) = self.first_failure(failures) {
            // Where going on is harmless a failed row does, so that the loop has no exit to keep it from being unrolled.
            let ends = bounded || count == range.count || range.end.is_some_and(|end| self.within.contains_key(&end));
            let number = if ends && self.graph.loops.len() == owner as usize + 1 {
                self.first_nonzero(owner, number)
            } else {
                stop = fails;
                self.last_value(owner, number)
            };
            let none = self.graph.constant(0u32);
            let fails = self.graph.compare(Compare::Ne, number, none);
            self.fail(fails, number);
        }
        if let Some((taken, leaving)) = self.first_exit(exits, span)? {
            stop = self.graph.or(stop, taken);
            let (taken, leaving) = (self.last_value(owner, taken), self.last_values(owner, &leaving));
            self.push_exit(taken, leaving);
        }
        let stop = Some(stop).filter(|&stop| self.graph.as_bool(stop) != Some(false));
        self.graph.loops[owner as usize] = Loop { count, stop, ..self.graph.loops[owner as usize] };
        Ok(())
    }

    /// No iterations for a row that does not reach the loop, whose bound may be anything at all; and whether it is known to be small.
    fn guarded_count(&mut self, range: &Range) -> (Id, bool) {
        let bounded = match self.graph.as_constant(range.count) {
            Some(count) => count.to_bits() <= HARMLESS,
            None => range.end.is_some_and(|end| matches!(self.graph.node(end).op, Op::Len(_))),
        };
        let runs = match bounded {
            false => self.running(),
            // The rows of a Taylor kernel all take the same branches, so skipping a loop parts no lanes.
            true if self.memory.allowed => self.live(),
            true => return (range.count, true),
        };
        let zero = self.graph.constant(0usize);
        (self.graph.select(runs, range.count, zero), bounded)
    }

    /// Whether small code matters more than registers.
    fn is_compact(&self) -> bool {
        self.memory.allowed && self.memory.short == Short::COMPACT
    }

    /// Gives a carried variable its next value, and returns its value after the loop.
    pub(super) fn close(&mut self, carry: u32, next: Id) -> Id {
        let entry = &mut self.graph.carries[carry as usize];
        entry.next = next;
        let init = entry.init;
        if self.graph.node(next).op == Op::Carried(carry) {
            return init;
        }
        self.graph.add(Op::Final(carry), self.graph.ty(init), &[])
    }

    /// What a node was in a loop's last iteration; zero if there was none.
    fn last_value(&mut self, owner: u32, id: Id) -> Id {
        let zero = self.graph.constant(Number::zero(self.graph.ty(id)));
        let carry = self.graph.carry(owner, zero);
        self.close(carry, id)
    }

    /// The same for what leaves a loop by `return`. In a long list, what was evenly spaced or all the same stays so.
    fn last_values(&mut self, owner: u32, leaving: &Value) -> Value {
        let mut known = FxHashMap::default();
        leaving.map(&mut |id| match self.memory.allowed && self.graph.scope(id) < Some(owner) {
            true => id,
            false => *known.entry(id).or_insert_with(|| self.last_value(owner, id)),
        })
    }

    /// The first value other than zero that a check's number had in a loop.
    fn first_nonzero(&mut self, owner: u32, number: Id) -> Id {
        let none = self.graph.constant(0u32);
        let carry = self.graph.carry(owner, none);
        let earlier = self.graph.add(Op::Carried(carry), Scalar::U32, &[]);
        let passed = self.graph.compare(Compare::Eq, earlier, none);
        let next = self.graph.select(passed, number, earlier);
        self.close(carry, next)
    }

    /// Asks for a loop to be unrolled, if that may turn `index`, into an array of `length`, into a constant.
    pub(super) fn prefer_unrolled(&self, index: Id, length: usize) -> Flow<()> {
        let mut scope = self.graph.scope(index).filter(|_| !self.is_compact() || length > Short::USUAL.elements);
        while let Some(owner) = scope {
            let count = self.graph.loops[owner as usize].count;
            match self.graph.as_constant(count) {
                Some(count) if count.to_bits() <= PASSES_OVER_ARRAY * length as u64 => return Err(Stop::Unroll(owner)),
                Some(_) => break,
                None => scope = self.graph.scope(count),
            }
        }
        Ok(())
    }
}
