//! Lowering `while` and `loop`, which refuse a row that stays in them too long.
//!
//! The outermost such loop and all those inside it share one count of iterations, so nesting does not multiply the time
//! that an endless loop takes.

use super::loops::Repetition;
use super::ranges::Bounds;
use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::base::diagnostic::Span;
use crate::base::limits;
use crate::graph::{self, Binary, Compare, Id};
use crate::hir::Loop;

pub struct Iterations {
    limit: usize,
    /// How many have begun since the outermost loop did. `None` outside any.
    pub spent: Option<Id>,
}

/// The count of iterations, as a kept loop carries it.
pub struct CarriedCount {
    carry: u32,
    before: Option<Id>,
}

impl Iterations {
    pub fn new(limit: Option<usize>) -> Iterations {
        Iterations { limit: limit.unwrap_or(limits::ITERATIONS), spent: None }
    }
}

impl<'m> Lowering<'m> {
    /// Lowers a `loop`. Rows leave it only by its exits, so nothing after it is reached.
    pub(super) fn open_ended_loop(&mut self, written: &'m Loop, span: Span) -> Flow {
        let count = self.graph.constant(graph::Loop::OPEN_ENDED);
        let repetition = Repetition {
            body: &written.body,
            span,
            changed: self.frame.changed_by(&written.assigned),
            count,
            most: None,
            bounds: Bounds { start: self.graph.constant(0usize), end: count, inclusive: false },
            is_open_ended: true,
        };
        self.repeat(&repetition, &mut |this, _, _| this.expr(&written.body).map(drop))?;
        Err(Stop::Returned)
    }

    /// Makes the count a carried variable of the loop `owner`, if that loop is open-ended or inside one that is.
    pub(super) fn carry_iterations(&mut self, owner: u32, is_open_ended: bool) -> Option<CarriedCount> {
        let before = self.iterations.spent;
        let init = before.or_else(|| is_open_ended.then(|| self.graph.constant(0usize)))?;
        let carry = self.graph.carry(owner, init);
        self.iterations.spent = Some(self.graph.carried(carry));
        Some(CarriedCount { carry, before })
    }

    /// Counts the iteration that begins here, and gives the condition that it is one too many.
    ///
    /// A `while` begins once more than its body runs, to find that its condition no longer holds.
    pub(super) fn count_iteration(&mut self) -> Flow<Id> {
        let spent = self.iterations.spent.expect("an open-ended loop carries the count");
        let limit = self.iterations.limit;
        let most = self.graph.constant(limit);
        let is_within = self.graph.compare(Compare::Le, spent, most);
        self.require(is_within, |_| {
            format!("a `while` or `loop` did not end in {limit} iterations; `#[row(max_iterations = ..)]` allows more")
        })?;
        let one = self.graph.constant(1usize);
        self.iterations.spent = Some(self.graph.binary(Binary::Add, spent, one));
        Ok(self.graph.not(is_within))
    }

    /// Gives the count its value after the loop that carries it.
    pub(super) fn close_iterations(&mut self, carried: Option<CarriedCount>) {
        let (Some(CarriedCount { carry, before }), Some(next)) = (carried, self.iterations.spent) else { return };
        let after = self.graph.close(carry, next);
        let live = self.live();
        self.iterations.spent = before.map(|before| self.graph.select(live, after, before));
    }

    /// A derivative rule cannot refuse a row. So where a loop in one is `exhausted`, the floats that leave it are NaN.
    pub(super) fn void_if(&mut self, exhausted: Id, value: &Value) -> Value {
        value.map(&mut |id| match self.graph.ty(id) {
            ty if ty.is_float() => {
                let nan = self.graph.float(ty, f64::NAN);
                self.graph.select(exhausted, nan, id)
            }
            _ => id,
        })
    }
}
