//! Lowering assignment: to a local, or to a field or element of one.

use std::rc::Rc;

use super::budget::COPIED_PER_STEP;
use super::value::Value;
use super::{Flow, Lowering};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::graph::Id;
use crate::hir::{Expr, Kind, Operator};

/// A local, and the way from it to one of its parts.
pub struct Place<'m> {
    local: usize,
    root: &'m Expr,
    path: Vec<Projection<'m>>,
}

/// One step of a place's path: a field's number, or an element's index.
#[derive(Clone, Copy)]
struct Projection<'m> {
    index: Id,
    /// The expression that it is applied to, for messages.
    base: &'m Expr,
}

/// The local that an expression names, or names a part of.
pub fn root(mut expr: &Expr) -> Option<usize> {
    while let Kind::Field(base, _) | Kind::Index(base, _) = &expr.kind {
        expr = base;
    }
    if let Kind::Local(local) = expr.kind { Some(local) } else { None }
}

impl<'m> Lowering<'m> {
    pub(super) fn assign(&mut self, target: &'m Expr, operator: Option<Operator>, value: &'m Expr) -> Flow {
        let mut value = self.expr(value)?;
        let place = self.place(target)?;
        if let Some(operator) = operator {
            let old = self.read(&place)?.id();
            value = Value::Scalar(self.operate(old, operator, value.id())?);
        }
        self.write(&place, value)?;
        Ok(Value::unit())
    }

    /// `std::mem::swap`.
    pub(super) fn swap(&mut self, targets: &'m [Expr; 2]) -> Flow {
        let first = self.place(&targets[0])?;
        let second = self.place(&targets[1])?;
        let first_value = self.read(&first).and_then(|value| self.view(&value, &targets[0]))?;
        let second_value = self.read(&second).and_then(|value| self.view(&value, &targets[1]))?;
        self.write(&first, second_value)?;
        self.write(&second, first_value)?;
        Ok(Value::unit())
    }

    /// Evaluates the indices in a place.
    pub(super) fn place(&mut self, expr: &'m Expr) -> Flow<Place<'m>> {
        let (mut place, index, base) = match &expr.kind {
            Kind::Local(local) => return Ok(Place { local: *local, root: expr, path: Vec::new() }),
            Kind::Field(base, position) => (self.place(base)?, self.graph.constant(*position), base),
            Kind::Index(base, index) => (self.place(base)?, self.scalar(index)?, base),
            _ => return Err(Diagnostic::new(expr.span, "cannot assign to this expression").into()),
        };
        place.path.push(Projection { index, base });
        Ok(place)
    }

    pub(super) fn read(&mut self, place: &Place) -> Flow {
        self.find(place).and_then(|part| self.load(part))
    }

    /// What is at a place. If it is in memory it is not yet read.
    pub(super) fn find(&mut self, place: &Place) -> Flow {
        let whole = self.frame.locals[place.local].clone().ok_or_else(|| self.unset(place.local, place.root))?;
        self.follow(whole, &place.path)
    }

    /// False only if an expression is sure to change no local.
    pub(super) fn may_assign(&self, expr: &Expr) -> bool {
        let any = |parts: &[Expr]| parts.iter().any(|part| self.may_assign(part));
        match &expr.kind {
            Kind::Literal(_) | Kind::Local(_) => false,
            Kind::Unary(_, inner) | Kind::Cast(inner, _) | Kind::Field(inner, _) => self.may_assign(inner),
            Kind::Index(base, index) => self.may_assign(base) || self.may_assign(index),
            Kind::Chain(first, links) => {
                self.may_assign(first) || links.iter().any(|(_, right)| self.may_assign(right))
            }
            Kind::Primitive(_, operands) => any(operands),
            Kind::Call(callee, arguments) => {
                let callee = &self.module.functions[self.frame.function.callees[*callee].function];
                callee.params.iter().any(|param| param.updated) || any(arguments)
            }
            Kind::If(branch) => !branch.assigned.is_empty() || self.may_assign(&branch.condition),
            _ => true,
        }
    }

    fn follow(&mut self, whole: Value, path: &[Projection]) -> Flow {
        path.iter().try_fold(whole, |value, &Projection { index, base }| self.element(&value, index, base, base.span))
    }

    pub(super) fn write(&mut self, place: &Place, value: Value) -> Flow<()> {
        if place.path.is_empty() {
            return self.set(place.local, &value);
        }
        let mut whole = self.frame.locals[place.local].take().ok_or_else(|| self.unset(place.local, place.root))?;
        let always = self.graph.constant(true);
        self.store(&mut whole, &place.path, always, &value, place.root.span)?;
        self.frame.locals[place.local] = Some(whole);
        Ok(())
    }

    /// Replaces a part of `whole` in the rows where `condition` holds.
    fn store(&mut self, whole: &mut Value, path: &[Projection], condition: Id, value: &Value, span: Span) -> Flow<()> {
        if matches!(whole, Value::Stored(stored) if stored.view.is_none()) {
            // An array that holds a long array is long itself, and none holds a `Vec`. So only fields led here, and
            // `condition` is true.
            let part = self.follow(whole.clone(), path)?;
            let written = self.overwrite(&part, value)?;
            if path.is_empty() {
                *whole = written;
            }
            return Ok(());
        }
        let Some((&Projection { index, base }, rest)) = path.split_first() else {
            let value = if self.arrays.use_memory() { self.overwrite(whole, value)? } else { value.clone() };
            *whole = self.merge_local(condition, &value, whole, span)?;
            return Ok(());
        };
        let Value::List(parts) = whole else {
            let error = Diagnostic::new(span, "cannot assign to a table");
            return Err(error.help("a table is shared by all rows: copy what you need into a `let mut`").into());
        };
        let index = self.array_index(index, parts.len(), base, base.span)?;
        // A list that something else shares is copied before it is changed.
        self.spend(if Rc::strong_count(parts) > 1 { parts.len() / COPIED_PER_STEP } else { 0 })?;
        let parts = Rc::make_mut(parts);
        if let Some(known) = self.graph.as_constant(index) {
            return self.store(&mut parts[known.to_bits() as usize], rest, condition, value, span);
        }
        self.prefer_unrolled(index, parts.len())?;
        self.spend(parts.len())?;
        parts.iter_mut().enumerate().try_for_each(|(position, part)| {
            let here = self.is_at(index, position);
            let condition = self.graph.and(condition, here);
            self.store(part, rest, condition, value, span)
        })
    }
}
