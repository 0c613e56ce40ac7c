//! Lowering branches and `return` to selects.

use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::graph::Id;
use crate::hir::{If, Pattern};

impl<'m> Lowering<'m> {
    pub(super) fn conditional(&mut self, branch: &'m If, span: Span) -> Flow {
        let condition = self.scalar(&branch.condition)?;
        self.branch(
            condition,
            &branch.assigned,
            span,
            |this| this.expr(&branch.then),
            |this| this.expr(&branch.otherwise),
        )
    }

    /// Evaluates both sides and merges their values and the `assigned` locals. A known condition evaluates one.
    pub(super) fn branch(
        &mut self,
        condition: Id,
        assigned: &[usize],
        span: Span,
        then: impl FnOnce(&mut Self) -> Flow,
        otherwise: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        match self.graph.as_bool(condition) {
            Some(true) => return then(self),
            Some(false) => return otherwise(self),
            None => {}
        }
        self.spend(assigned.len())?;
        let before: Vec<Option<Value>> = assigned.iter().map(|&local| self.frame.locals[local].clone()).collect();
        let taken = self.side(condition, then)?;
        let after = self.swap_locals(assigned, before);
        let negation = self.graph.not(condition);
        match (taken, self.side(negation, otherwise)?) {
            (None, None) => Err(Stop::Returned),
            (None, Some(value)) => Ok(value),
            (Some(value), None) => {
                self.swap_locals(assigned, after);
                Ok(value)
            }
            (Some(a), Some(b)) => {
                for (&local, a) in assigned.iter().zip(after) {
                    if let (Some(a), Some(b)) = (a, self.frame.locals[local].take()) {
                        self.frame.locals[local] = Some(self.merge(condition, &a, &b, span)?);
                    }
                }
                self.either(condition, &a, &b, span)
            }
        }
    }

    /// Evaluates code that runs only if `condition` holds; `None` if it always returns.
    pub(super) fn side(&mut self, condition: Id, code: impl FnOnce(&mut Self) -> Flow) -> Flow<Option<Value>> {
        let outside = self.frame.branch;
        self.frame.branch = self.graph.and(outside, condition);
        let value = code(self);
        self.frame.branch = outside;
        match value {
            Err(Stop::Returned) => Ok(None),
            value => value.map(Some),
        }
    }

    pub(super) fn swap_locals(&mut self, locals: &[usize], values: Vec<Option<Value>>) -> Vec<Option<Value>> {
        locals
            .iter()
            .zip(values)
            .map(|(&local, value)| std::mem::replace(&mut self.frame.locals[local], value))
            .collect()
    }

    /// `if condition { a } else { b }`, for a local, whose lists must stay lists.
    pub(super) fn merge(&mut self, condition: Id, a: &Value, b: &Value, span: Span) -> Flow {
        require_alike(a, b, span)?;
        self.select(condition, a, b, false)
    }

    /// The same for a value.
    fn either(&mut self, condition: Id, a: &Value, b: &Value, span: Span) -> Flow {
        require_alike(a, b, span)?;
        self.select(condition, a, b, self.memory.allowed)
    }

    pub(super) fn select(&mut self, condition: Id, a: &Value, b: &Value, lazy: bool) -> Flow {
        let mut visited = 0;
        let merged = a.select(&mut self.graph, condition, b, lazy, &mut visited);
        self.spend(visited / 8)?;
        Ok(merged)
    }

    /// Records a `return`. What leaves a function is its value, then the last value of each `&mut` parameter.
    pub(super) fn exit(&mut self, value: Value) -> Stop {
        let updated = self.frame.function.params.iter().filter_map(|param| match param.pattern {
            Pattern::Bind(local) if param.updated => self.frame.locals[local].clone(),
            _ => None,
        });
        let leaving = Value::list([value].into_iter().chain(updated).collect());
        self.push_exit(self.frame.branch, leaving);
        Stop::Returned
    }

    pub(super) fn push_exit(&mut self, condition: Id, leaving: Value) {
        self.frame.exits.push((condition, leaving));
        self.frame.returned = self.graph.or(self.frame.returned, condition);
    }

    /// Takes the exits from position `first` on; gives whether any is taken, and what leaves by the first that is.
    pub(super) fn first_exit(&mut self, first: usize, span: Span) -> Flow<Option<(Id, Value)>> {
        let mut exits = self.frame.exits.split_off(first);
        let Some((mut any, mut leaving)) = exits.pop() else { return Ok(None) };
        for (condition, value) in exits.into_iter().rev() {
            (any, leaving) = (self.graph.or(condition, any), self.either(condition, &value, &leaving, span)?);
        }
        Ok(Some((any, leaving)))
    }
}

pub fn require_alike(a: &Value, b: &Value, span: Span) -> Result<(), Diagnostic> {
    let error = || Diagnostic::new(span, "cannot choose between tables at run time");
    if a.is_like(b) { Ok(()) } else { Err(error().help("index each table, and choose between the numbers")) }
}
