//! Operators on values that are not numbers: those that an `impl` block defines, and derived `==`.

use super::body::{Body, Typed};
use super::calls::WrittenCall;
use super::expr::Checked;
use super::item_calls::{Argument, ItemCall};
use super::places::Change;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::graph::{Binary, Compare, Unary};
use crate::hir::{Expr, Kind, Operator, Type};

/// The method of the trait behind a binary operator. That of `+=` and the like ends in `_assign` as well.
pub fn method_of(operator: Operator) -> Option<&'static str> {
    Some(match operator {
        Operator::Binary(Binary::Add) => "add",
        Operator::Binary(Binary::Sub) => "sub",
        Operator::Binary(Binary::Mul) => "mul",
        Operator::Binary(Binary::Div) => "div",
        Operator::Binary(Binary::Rem) => "rem",
        Operator::Binary(Binary::And) => "bitand",
        Operator::Binary(Binary::Or) => "bitor",
        Operator::Binary(Binary::Xor) => "bitxor",
        Operator::Binary(Binary::Shl) => "shl",
        Operator::Binary(Binary::Shr) => "shr",
        Operator::Compare(Compare::Eq | Compare::Ne) => "eq",
        _ => return None,
    })
}

impl Body<'_, '_> {
    /// The method of a trait that has this name and takes these operands, of which one must be a struct or an enum.
    pub fn overload(&mut self, method: &str, operands: &[&Type]) -> Option<usize> {
        let is_declared = |ty: &&Type| matches!(self.infer.resolve_shallow(ty), Type::Struct(_));
        if !operands.iter().any(is_declared) || operands.iter().any(|ty| self.infer.is_error_or_never(ty)) {
            return None;
        }
        let mut candidates = self.checker.items.associated(method).ok()?.into_iter();
        candidates.find(|&item| self.checker.items.list[item].trait_name().is_some() && self.accepts(item, operands))
    }

    /// Calls what [`Body::overload`] found.
    pub fn call_overload(&mut self, item: usize, operands: Vec<Typed>, span: Span) -> Typed {
        let name = self.checker.items.list[item].name.clone();
        let checked = self.item_call(ItemCall {
            item,
            owner: None,
            turbofish: None,
            arguments: operands.into_iter().map(Argument::Checked).collect(),
            hint: None,
            written: WrittenCall { name: &name, name_span: span, span },
            has_receiver: true,
        });
        checked.unwrap_or_else(|error| {
            self.report(error);
            Typed::error(span)
        })
    }

    /// Whether `left operator right` is for [`Body::compound_operation`].
    pub fn is_compound_operation(&mut self, operator: Operator, left: &Type, right: &Type) -> bool {
        let Some(method) = method_of(operator) else { return false };
        let has_parts = matches!(self.infer.resolve_shallow(left), Type::Array(..) | Type::Tuple(_) | Type::Struct(_));
        (method == "eq" && has_parts) || self.overload(method, &[left, right]).is_some()
    }

    /// An operator that an `impl` block defines, or `==` or `!=` of arrays, tuples, structs or enums.
    pub fn compound_operation(&mut self, left: Typed, operator: Operator, right: Typed) -> Typed {
        let span = left.expr.span.to(right.expr.span);
        let result = match method_of(operator).and_then(|method| self.overload(method, &[&left.ty, &right.ty])) {
            Some(item) => self.call_overload(item, vec![left, right], span),
            None => self.derived_equality(left, right, span),
        };
        if operator != Operator::Compare(Compare::Ne) {
            return result;
        }
        Typed::new(Kind::Unary(Unary::Not, Box::new(result.expr)), span, Type::BOOL)
    }

    fn derived_equality(&mut self, left: Typed, right: Typed, span: Span) -> Typed {
        let right = self.coerce(right, &left.ty);
        if let Some(part) = self.incomparable_part(&left.ty) {
            let title = format!("cannot compare `{}` part by part", self.infer.describe(&left.ty));
            let help = format!("compare each `{}` in it yourself", self.infer.describe(&part));
            self.report(Diagnostic::new(span, title).help(help));
        }
        Typed::new(Kind::Equal(self.type_number(&left.ty), Box::new([left.expr, right])), span, Type::BOOL)
    }

    /// A part of a type that is not compared number by number: its length is not fixed, or it has an `eq` of its own.
    fn incomparable_part(&mut self, ty: &Type) -> Option<Type> {
        match self.infer.resolve_shallow(ty) {
            Type::Scalar(_) | Type::Unknown(_) | Type::Never | Type::Error => None,
            Type::Array(element, _) => self.incomparable_part(&element),
            ty => match ty.fields() {
                Some(fields) if self.overload("eq", &[&ty, &ty]).is_none() => {
                    fields.iter().find_map(|(_, field)| self.incomparable_part(field))
                }
                _ => Some(ty),
            },
        }
    }

    /// `base[index]`, where `base` is a struct or an enum.
    pub fn overloaded_index(&mut self, base: Typed, index: &syn::Expr, span: Span) -> Checked {
        let index = self.value(index);
        let Some(item) = self.overload("index", &[&base.ty, &index.ty]) else {
            let title = format!("cannot index into a value of type `{}`", self.infer.describe(&base.ty));
            return self
                .refuse(&index.ty, |by| Diagnostic::new(span, title).help(format!("implement `Index<{by}>` for it")));
        };
        self.indexed.push((self.calls.len(), [base.ty.clone(), index.ty.clone()]));
        Ok(self.call_overload(item, vec![base, index], span))
    }

    /// Where a place that is about to change goes through `Index`, makes it go through `IndexMut`.
    pub fn use_index_mut(&mut self, place: &mut Expr) -> Result<(), Diagnostic> {
        let span = place.span;
        let (call, operands) = match &mut place.kind {
            Kind::Field(base, _) | Kind::Index(base, _) => return self.use_index_mut(base),
            Kind::Subslice(subslice) => return self.use_index_mut(&mut subslice.base),
            Kind::Call(call, operands) => (*call, operands),
            _ => return Ok(()),
        };
        let Some((_, types)) = self.indexed.iter().rfind(|(known, _)| *known == call).cloned() else { return Ok(()) };
        let Some(item) = self.overload("index_mut", &types.each_ref()) else {
            let title = format!("cannot change an element of `{}`", self.infer.describe(&types[0]));
            return Err(Diagnostic::new(span, title).help("implement `IndexMut` for it"));
        };
        let mut operands: Vec<Typed> = operands.drain(..).zip(types).map(|(expr, ty)| Typed { expr, ty }).collect();
        let base = self.mutable(operands.remove(0), None, Change::Borrow)?;
        operands.insert(0, base);
        place.kind = Kind::Deref(Box::new(self.call_overload(item, operands, span).expr));
        Ok(())
    }
}
