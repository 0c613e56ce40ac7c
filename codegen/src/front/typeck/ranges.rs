//! Checking ranges and subslices, and what can be iterated over.

use std::rc::Rc;

use super::body::{Body, Typed};
use super::expr::Checked;
use super::infer::Family;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::span_of;
use crate::graph::Compare;
use crate::hir::{Adaptor, Expr, Kind, Operator, Primitive, Subslice, Type};

impl Body<'_, '_> {
    /// A range as an iterator.
    pub fn range(&mut self, written: &syn::ExprRange) -> Checked {
        let dots = span_of(self.scope.file, &written.limits);
        let Some(start) = &written.start else {
            return Err(Diagnostic::new(dots, "a range that is counted through needs a start").help("write `0..n`"));
        };
        let Typed { expr: start, mut ty } = self.value(start);
        let mut parts = vec![start];
        if let Some(end) = &written.end {
            let end = self.value(end);
            // In `0..2.5` the mistake to report is the float, and not that the two ends differ.
            if self.infer.scalar(&end.ty).is_some_and(Scalar::is_float) {
                ty = end.ty;
                parts.push(end.expr);
            } else {
                parts.push(self.join(&mut ty, end));
            }
        }
        let span = parts[0].span.to(parts.get(1).map_or(dots, |end| end.span));
        if !self.infer.restrict(&ty, Family::Integer) {
            let error =
                Diagnostic::new(span, format!("cannot count through a range of `{}`", self.infer.describe(&ty)));
            return Err(error.help("count with an integer, and convert it with `as f64`"));
        }
        let adaptor = match written.end {
            Some(_) => Adaptor::Range { inclusive: is_inclusive(written), reversed: false },
            None => Adaptor::RangeFrom,
        };
        Ok(Typed::new(Kind::Primitive(Primitive::Iterator(adaptor), parts), span, Type::Iterator(Rc::new(ty))))
    }

    /// `(a..b).contains(&x)`, for floats too.
    pub fn range_contains(&mut self, range: &syn::ExprRange, written: &syn::Expr, span: Span) -> Typed {
        let ty = self.infer.fresh(Family::Number);
        let upper = if is_inclusive(range) { Compare::Le } else { Compare::Lt };
        let mut statements = Vec::new();
        let mut hold = |body: &mut Self, written: &syn::Expr| {
            let value = body.expect(written, &ty);
            let temporary = body.temporary(value, &ty);
            statements.push(temporary.binding);
            temporary.local
        };
        let start = range.start.as_ref().map(|start| (Compare::Ge, hold(self, start)));
        let end = range.end.as_ref().map(|end| (upper, hold(self, end)));
        let value = hold(self, written);
        let read = |local| Expr { kind: Kind::Local(local), span };
        let test = |(comparison, bound)| {
            let kind = Kind::Chain(Box::new(read(value)), vec![(Operator::Compare(comparison), read(bound))]);
            (Operator::Both, Expr { kind, span })
        };
        let always = Box::new(self.exact(true.into(), span).expr);
        statements.push(Expr { kind: Kind::Chain(always, start.into_iter().chain(end).map(test).collect()), span });
        Typed::new(Kind::Block(statements), span, Type::BOOL)
    }

    /// `base[range]`.
    pub fn subslice(&mut self, base: Typed, range: &syn::ExprRange, span: Span) -> Checked {
        let (Type::Array(element, _) | Type::Slice(element) | Type::Vec(element)) =
            self.infer.resolve_shallow(&base.ty)
        else {
            return self.refuse(&base.ty, |ty| Diagnostic::new(span, format!("cannot slice a value of type `{ty}`")));
        };
        if range.start.is_none() && range.end.is_none() {
            return Ok(Typed { expr: Expr { span, ..base.expr }, ty: base.ty });
        }
        let start = range.start.as_ref().map(|start| self.expect(start, &Type::USIZE));
        let end = range.end.as_ref().map(|end| self.expect(end, &Type::USIZE));
        let subslice = Subslice { base: base.expr, start, end, inclusive: is_inclusive(range) };
        Ok(Typed::new(Kind::Subslice(Box::new(subslice)), span, Type::Slice(element)))
    }

    /// The type of the items that `for` would take from a value of this type.
    pub fn item_type(&self, ty: &Type) -> Option<Type> {
        match self.infer.resolve_shallow(ty) {
            Type::Iterator(item) | Type::Array(item, _) | Type::Slice(item) | Type::Vec(item) => Some((*item).clone()),
            Type::Mutable(referent) => match self.infer.resolve_shallow(&referent) {
                Type::Array(element, _) | Type::Slice(element) | Type::Vec(element) => Some(Type::Mutable(element)),
                _ => None,
            },
            other => self.checker.inside_option(&other),
        }
    }

    /// What `into_iter` makes of a value. One that cannot be iterated over is left as it is.
    pub fn iterated(&mut self, typed: Typed) -> Typed {
        let typed = self.reborrowed(typed);
        let Some(item) = self.item_type(&typed.ty) else { return typed };
        let adaptor = match self.infer.resolve_shallow(&typed.ty) {
            Type::Iterator(_) => return typed,
            Type::Struct(_) => Adaptor::Optional,
            _ => Adaptor::Elements,
        };
        let span = typed.expr.span;
        Typed::new(Kind::Primitive(Primitive::Iterator(adaptor), vec![typed.expr]), span, Type::Iterator(Rc::new(item)))
    }
}

fn is_inclusive(range: &syn::ExprRange) -> bool {
    matches!(range.limits, syn::RangeLimits::Closed(_))
}
