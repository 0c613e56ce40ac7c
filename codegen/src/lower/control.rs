//! Lowering branches to selects.

use super::budget::MERGED_PER_STEP;
use super::value::{LongLists, ObjectKind, Value};
use super::{Flow, Lowering, Stop};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::graph::Id;
use crate::hir::If;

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
        let assigned = &self.frame.changed_by(assigned);
        self.spend(assigned.len())?;
        let before: Vec<Option<Value>> = assigned.iter().map(|&local| self.frame.locals[local].clone()).collect();
        let then_value = self.side(condition, then)?;
        let after_then = self.swap_locals(assigned, before);
        let negation = self.graph.not(condition);
        let otherwise_value = self.side(negation, otherwise)?;
        match (then_value, otherwise_value) {
            (None, None) => Err(Stop::Returned),
            (None, Some(value)) => Ok(value),
            (Some(value), None) => {
                self.swap_locals(assigned, after_then);
                Ok(value)
            }
            (Some(a), Some(b)) => {
                for (&local, after_then) in assigned.iter().zip(after_then) {
                    // A local that only one side gives a value has none afterwards.
                    let after_otherwise = self.frame.locals[local].take();
                    if let (Some(a), Some(b)) = (after_then, after_otherwise) {
                        self.frame.locals[local] = Some(self.merge_local(condition, &a, &b, span)?);
                    }
                }
                self.merge_value(condition, &a, &b, span)
            }
        }
    }

    /// Evaluates code that runs only if `condition` holds; `None` if it always returns.
    pub(super) fn side(&mut self, condition: Id, code: impl FnOnce(&mut Self) -> Flow) -> Flow<Option<Value>> {
        let outside = self.frame.branch;
        self.frame.branch = self.graph.and(outside, condition);
        let was_cold = std::mem::take(&mut self.is_side_cold);
        let value = code(self);
        if std::mem::replace(&mut self.is_side_cold, was_cold) {
            self.graph.rare_conditions.push(condition);
        }
        self.frame.branch = outside;
        match value {
            Err(Stop::Returned) => Ok(None),
            value => value.map(Some),
        }
    }

    /// Gives some locals new values, and returns their old ones.
    pub(super) fn swap_locals(&mut self, locals: &[usize], values: Vec<Option<Value>>) -> Vec<Option<Value>> {
        locals
            .iter()
            .zip(values)
            .map(|(&local, value)| std::mem::replace(&mut self.frame.locals[local], value))
            .collect()
    }

    /// `if condition { a } else { b }` for a local. Its lists stay lists, so that their elements can be assigned to.
    pub(super) fn merge_local(&mut self, condition: Id, a: &Value, b: &Value, span: Span) -> Flow {
        require_alike(a, b, span)?;
        self.select(condition, a, b, LongLists::Merge)
    }

    /// `if condition { a } else { b }` for a value that is only read.
    pub(super) fn merge_value(&mut self, condition: Id, a: &Value, b: &Value, span: Span) -> Flow {
        if a.is_closure() && b.is_closure() && !a.is_like(b) {
            return self
                .counted_object(ObjectKind::ChosenClosure, vec![Value::Scalar(condition), a.clone(), b.clone()]);
        }
        require_alike(a, b, span)?;
        let long_lists = if self.arrays.use_memory() { LongLists::Defer } else { LongLists::Merge };
        self.select(condition, a, b, long_lists)
    }

    pub(super) fn select(&mut self, condition: Id, a: &Value, b: &Value, long_lists: LongLists) -> Flow {
        let mut visited = 0;
        let merged = a.select(&mut self.graph, condition, b, long_lists, &mut visited);
        self.spend(visited / MERGED_PER_STEP)?;
        Ok(merged)
    }
}

/// Refuses a choice at run time between values that cannot be merged.
pub fn require_alike(a: &Value, b: &Value, span: Span) -> Result<(), Diagnostic> {
    if a.is_like(b) {
        return Ok(());
    }
    let mut has_objects = false;
    a.walk(&mut |part| has_objects |= matches!(part, Value::Object(_)));
    if has_objects {
        let error = Diagnostic::new(span, "cannot choose between these closures, iterators or `&mut`s at run time");
        return Err(error.help("use each on its own side of an `if`, and choose between the results"));
    }
    let error = Diagnostic::new(span, "cannot choose between tables at run time");
    Err(error.help("index each table, and choose between the numbers"))
}
