//! Lowering assignment: to a local, or to a field or element of one.

use std::rc::Rc;

use super::budget::COPIED_PER_STEP;
use super::indexing::out_of_range;
use super::value::{Value, Window};
use super::{Flow, Lowering};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::graph::{Binary, Compare, Id};
use crate::hir::{Expr, Kind, Operator, Subslice};

/// A local, and the way from it to one of its parts.
#[derive(Clone)]
pub struct Place<'m> {
    pub local: usize,
    pub span: Span,
    pub path: Vec<Projection<'m>>,
    /// If the place is a subslice, its window in what `path` leads to.
    pub window: Option<Window>,
}

/// One step of a place's path: a field's number, or an element's index.
#[derive(Clone, Copy)]
pub struct Projection<'m> {
    pub index: Id,
    /// The name of what it is applied to, or nothing. This and the next are for messages.
    pub base: &'m str,
    pub span: Span,
}

/// The local or the `*reference` that an expression names, or names a part of.
pub fn root(mut expr: &Expr) -> Option<&Kind> {
    while let Kind::Field(base, _) | Kind::Index(base, _) = &expr.kind {
        expr = base;
    }
    matches!(expr.kind, Kind::Local(_) | Kind::Deref(_)).then_some(&expr.kind)
}

impl<'m> Lowering<'m> {
    pub(super) fn assign(&mut self, target: &'m Expr, operator: Option<Operator>, value: &'m Expr) -> Flow {
        let mut value = self.expr(value)?;
        let place = self.place(target)?;
        if let Some(operator) = operator {
            let old = self.read(&place)?.id();
            value = Value::Scalar(self.operate(old, operator, value.id())?);
        }
        if !self.cells(&value).is_empty() {
            let error = Diagnostic::new(target.span, "cannot assign a `&mut`, or a closure that changes a variable");
            return Err(error.help("give it a name of its own with `let`").into());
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
        let (place, index, base) = match &expr.kind {
            Kind::Local(local) => {
                return match self.frame.aliases.get(local).cloned() {
                    Some(reference) => self.referent(&reference, expr.span),
                    None => Ok(Place { local: *local, span: expr.span, path: Vec::new(), window: None }),
                };
            }
            Kind::Deref(reference) => {
                let reference = self.expr(reference)?;
                return self.referent(&reference, expr.span);
            }
            Kind::Subslice(written) => {
                let place = self.place(&written.base)?;
                let whole = self.find(&place)?;
                let window = self.window(written, &whole)?;
                return Ok(self.narrowed(place, window));
            }
            Kind::Field(base, position) => (self.place(base)?, self.graph.constant(*position), base),
            Kind::Index(base, index) => (self.place(base)?, self.scalar(index)?, base),
            _ => return Err(Diagnostic::new(expr.span, "cannot assign to this expression").into()),
        };
        let name = self.name_of(base);
        if let Some(window) = place.window {
            self.in_bounds(index, window.length, |_| out_of_range("slice", name))?;
        }
        Ok(self.projected(place, Projection { index, base: name, span: base.span }))
    }

    /// The name of a local that an expression is, or nothing.
    pub(super) fn name_of(&self, expr: &Expr) -> &'m str {
        if let Kind::Local(local) = expr.kind { self.frame.name_of(local) } else { "" }
    }

    /// A field or an element of a place.
    pub(super) fn projected(&mut self, mut place: Place<'m>, mut projection: Projection<'m>) -> Place<'m> {
        if let Some(window) = place.window.take() {
            projection.index = self.graph.binary(Binary::Add, window.start, projection.index);
        }
        place.path.push(projection);
        place
    }

    /// A subslice of a place.
    pub(super) fn narrowed(&mut self, place: Place<'m>, mut window: Window) -> Place<'m> {
        if let Some(outer) = place.window {
            window.start = self.graph.binary(Binary::Add, outer.start, window.start);
        }
        Place { window: Some(window), ..place }
    }

    /// Checks the bounds of a subslice of `whole`. In a row that they refuse, the window is empty.
    pub(super) fn window(&mut self, written: &'m Subslice, whole: &Value) -> Flow<Window> {
        let zero = self.graph.constant(0usize);
        let length = self.length(whole);
        let start = written.start.as_ref().map_or(Ok(zero), |start| self.scalar(start))?;
        let mut end = written.end.as_ref().map_or(Ok(length), |end| self.scalar(end))?;
        let mut is_valid = self.graph.constant(true);
        if written.inclusive {
            is_valid = self.graph.compare(Compare::Lt, end, length);
            let one = self.graph.constant(1usize);
            end = self.graph.binary(Binary::Add, end, one);
        } else if end != length {
            is_valid = self.graph.compare(Compare::Le, end, length);
        }
        if start != zero {
            let rises = self.graph.compare(Compare::Le, start, end);
            is_valid = self.graph.and(is_valid, rises);
        }
        let message = match self.name_of(&written.base) {
            "" | "self" => "a range is out of bounds for its slice".to_owned(),
            name => format!("a range is out of bounds for `{name}`"),
        };
        self.require(is_valid, |_| message)?;
        let length = self.graph.binary(Binary::Sub, end, start);
        Ok(Window { start, length: self.graph.select(is_valid, length, zero) })
    }

    pub(super) fn read(&mut self, place: &Place) -> Flow {
        self.find(place).and_then(|part| self.load(part))
    }

    /// What is at a place. If it is in memory it is not yet read.
    pub(super) fn find(&mut self, place: &Place) -> Flow {
        let whole = self.frame.locals[place.local].clone().ok_or_else(|| self.unset(place.local, place.span))?;
        let part = self.follow(whole, &place.path)?;
        Ok(place.window.map_or(part.clone(), |window| self.subslice(&part, window)))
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
                self.has_references || callee.params.iter().any(|param| param.updated) || any(arguments)
            }
            Kind::If(branch) => {
                self.has_references || !branch.assigned.is_empty() || self.may_assign(&branch.condition)
            }
            _ => true,
        }
    }

    fn follow(&mut self, whole: Value, path: &[Projection]) -> Flow {
        path.iter().try_fold(whole, |value, &Projection { index, base, span }| self.element(&value, index, base, span))
    }

    pub(super) fn write(&mut self, place: &Place, value: Value) -> Flow<()> {
        if place.path.is_empty() {
            return self.set(place.local, &value);
        }
        let mut whole = self.frame.locals[place.local].take().ok_or_else(|| self.unset(place.local, place.span))?;
        let always = self.graph.constant(true);
        self.store(&mut whole, &place.path, always, &value, place.span)?;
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
        let Some((&Projection { index, base, span: base_span }, rest)) = path.split_first() else {
            let value = if self.arrays.use_memory() { self.overwrite(whole, value)? } else { value.clone() };
            *whole = self.merge_local(condition, &value, whole, span)?;
            return Ok(());
        };
        let Value::List(parts) = whole else {
            let error = Diagnostic::new(span, "cannot assign to a table");
            return Err(error.help("a table is shared by all rows: copy what you need into a `let mut`").into());
        };
        let index = self.array_index(index, parts.len(), base, base_span)?;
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
