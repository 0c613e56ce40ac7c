//! Checking operators and casts.

use syn::BinOp;

use super::body::{Body, Holds, Typed};
use super::expr::Checked;
use super::places::{Change, assignment};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::{refusals, span_of};
use crate::graph::{Binary, Compare, Unary};
use crate::hir::{Expr, Kind, Operator, Type};

impl Body<'_, '_> {
    pub fn unary(&mut self, unary: &syn::ExprUnary) -> Checked {
        let symbol = span_of(self.scope.file, &unary.op);
        let op = match (&unary.op, &*unary.expr) {
            (syn::UnOp::Neg(_), syn::Expr::Lit(syn::ExprLit { lit: literal @ syn::Lit::Int(_), .. })) => {
                return self.written_literal(literal, Some(symbol));
            }
            (syn::UnOp::Neg(_), _) => Unary::Neg,
            (syn::UnOp::Not(_), _) => Unary::Not,
            _ => return self.dereference(&unary.expr, symbol),
        };
        let (operand, ty) = self.expr(&unary.expr);
        let span = symbol.to(operand.span);
        match self.infer.scalar(&ty) {
            Some(_) if op == Unary::Neg => self.negated.push((ty.clone(), span)),
            Some(scalar) if !scalar.is_float() => {}
            _ if self.infer.is_moot(&ty) => {}
            _ => {
                let symbol = if op == Unary::Neg { '-' } else { '!' };
                let title = format!("cannot apply unary operator `{symbol}` to type `{}`", self.infer.describe(&ty));
                return Err(Diagnostic::new(span, title));
            }
        }
        Ok((Expr { kind: Kind::Unary(op, Box::new(operand)), span }, ty))
    }

    pub fn binary(&mut self, binary: &syn::ExprBinary) -> Checked {
        if let (operator, true) = operator(&binary.op) {
            let target = self.place(&binary.left, Change::Update)?;
            let value = self.expr(&binary.right);
            self.operate(operator, &binary.op, (target.0.span, &target.1), &value);
            return Ok(assignment(target.0, Some(operator), value.0));
        }
        let mut links = vec![binary];
        let mut leftmost = &*binary.left;
        while let syn::Expr::Binary(inner) = leftmost
            && !operator(&inner.op).1
        {
            links.push(inner);
            leftmost = &inner.left;
        }
        let (first, mut ty) = self.expr(leftmost);
        let (mut span, mut rest) = (first.span, Vec::new());
        for link in links.into_iter().rev() {
            let operator = operator(&link.op).0;
            let right = match operator {
                Operator::Binary(Binary::Mul) if self.is_power(link) => {
                    let stars = span_of(self.scope.file, &link.op).to(refusals::locate(self.scope.file, &link.right));
                    self.report(Diagnostic::new(stars, "there is no `**` operator").help(refusals::POWERS));
                    (Expr::unit(stars), Type::Error)
                }
                Operator::Both | Operator::Either => self.conditional(&link.right),
                _ => self.expr(&link.right),
            };
            ty = self.operate(operator, &link.op, (span, &ty), &right);
            span = span.to(right.0.span);
            rest.push((operator, right.0));
        }
        Ok((Expr { kind: Kind::Chain(Box::new(first), rest), span }, ty))
    }

    /// Whether a product is really `x ** y`, which parses as `x * *y`.
    fn is_power(&mut self, product: &syn::ExprBinary) -> bool {
        let syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(star), expr, .. }) = &*product.right else {
            return false;
        };
        let touching = span_of(self.scope.file, &product.op).bytes().end == self.at(star.span).bytes().start;
        touching && self.holds(expr) == Holds::Value
    }

    /// Checks a condition that is evaluated only if an earlier one allows.
    pub fn conditional(&mut self, written: &syn::Expr) -> Typed {
        let (condition, assigned) = self.assigning(|body| body.expr(written));
        if !assigned.is_empty() {
            let error = Diagnostic::new(condition.0.span, "a condition that may be skipped cannot assign");
            self.report(error.help("use a nested `if`"));
        }
        condition
    }

    /// The type of `left operator right`.
    fn operate(&mut self, operator: Operator, written: &BinOp, left: (Span, &Type), right: &Typed) -> Type {
        let (left_span, ty) = left;
        if matches!(operator, Operator::Both | Operator::Either) {
            for (span, ty) in [left, (right.0.span, &right.1)] {
                if !self.infer.unify(ty, &Type::BOOL) {
                    self.report(self.mismatch(span, &Type::BOOL, ty));
                }
            }
            return Type::BOOL;
        }
        let result = if matches!(operator, Operator::Compare(_)) { Type::BOOL } else { ty.clone() };
        if self.infer.is_moot(ty) {
            return result;
        }
        let scalar = self.infer.scalar(ty);
        let (symbol, applies) = match operator {
            Operator::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) => {
                (op.symbol(), scalar.map(|t| !t.is_float()))
            }
            Operator::Binary(op @ (Binary::Rem | Binary::Shl | Binary::Shr)) => {
                (op.symbol(), scalar.map(Scalar::is_integer))
            }
            Operator::Binary(op) => (op.symbol(), scalar.map(|ty| ty != Scalar::Bool)),
            Operator::Compare(op) => (op.symbol(), scalar.map(|_| true)),
            Operator::Both | Operator::Either => ("", None),
        };
        if applies != Some(true) {
            let title = format!("cannot apply `{symbol}` to type `{}`", self.infer.describe(ty));
            let error = Diagnostic::new(span_of(self.scope.file, written), title);
            self.report(match (symbol, scalar) {
                (_, None) => match self.infer.known(ty) {
                    Type::Array(..) | Type::Slice(_) => error.help("work on one element at a time, in a `for` loop"),
                    unit if unit == Type::unit() => error.also(left_span, "this has no value"),
                    _ => error.help("work on one field at a time"),
                },
                (_, Some(Scalar::Bool)) => error.help("convert it with `as u8 as f64`, or use `if`"),
                ("^", _) => error.help(refusals::POWERS),
                ("%", _) => error.help("`x - (x / y).floor() * y` is the remainder with the sign of `y`"),
                ("&" | "|", _) => error.help("join comparisons with `&&` or `||`"),
                _ => error,
            });
            return Type::Error;
        }
        let shift = matches!(operator, Operator::Binary(Binary::Shl | Binary::Shr));
        if !(shift && self.infer.scalar(&right.1).is_some_and(Scalar::is_integer) || self.infer.unify(ty, &right.1)) {
            // The integer is the one to convert, unless it is being assigned to.
            let mixed =
                scalar.is_some_and(Scalar::is_integer) && self.infer.scalar(&right.1).is_some_and(Scalar::is_float);
            let blame_left = mixed && !shift && !self::operator(written).1;
            self.report(match blame_left {
                true => self.mismatch(left_span, &right.1, ty),
                false => self.mismatch(right.0.span, ty, &right.1),
            });
            return Type::Error;
        }
        result
    }

    pub fn cast(&mut self, cast: &syn::ExprCast) -> Checked {
        let (operand, from) = self.expr(&cast.expr);
        let to = self.checker.resolve(&cast.ty, &self.scope);
        let span = operand.span.to(span_of(self.scope.file, &cast.ty));
        // As in Rust, `3_000_000_000 as u64` is a `u64` literal.
        let unsigned = if let Kind::Unary(_, inner) = &operand.kind { inner } else { &operand };
        if matches!(unsigned.kind, Kind::Literal(_)) {
            self.infer.unify(&from, &to);
        }
        if self.infer.is_moot(&from) || to == Type::Error {
            return Ok((operand, to));
        }
        let help = match (self.infer.scalar(&from), self.infer.scalar(&to)) {
            (Some(from), Some(to)) if from.is_half() || to.is_half() => {
                "use `.to_f32()` and `f16::from_f32(..)`".into()
            }
            (Some(Scalar::Bool), Some(to)) if to.is_float() => format!("go through an integer: `as u8 as {to}`"),
            (Some(from), Some(Scalar::Bool)) if from != Scalar::Bool => "compare it with zero instead".into(),
            (Some(_), Some(scalar)) => return Ok((Expr { kind: Kind::Cast(Box::new(operand), scalar), span }, to)),
            _ => "`as` converts one number to another".to_owned(),
        };
        let title = format!("cannot cast `{}` as `{}`", self.infer.describe(&from), self.infer.describe(&to));
        Err(Diagnostic::new(span, title).help(help))
    }
}

/// What a written operator computes, and whether it also assigns.
fn operator(written: &BinOp) -> (Operator, bool) {
    let (op, assigns) = match written {
        BinOp::And(_) => return (Operator::Both, false),
        BinOp::Or(_) => return (Operator::Either, false),
        BinOp::Eq(_) => return (Operator::Compare(Compare::Eq), false),
        BinOp::Ne(_) => return (Operator::Compare(Compare::Ne), false),
        BinOp::Lt(_) => return (Operator::Compare(Compare::Lt), false),
        BinOp::Le(_) => return (Operator::Compare(Compare::Le), false),
        BinOp::Gt(_) => return (Operator::Compare(Compare::Gt), false),
        BinOp::Ge(_) => return (Operator::Compare(Compare::Ge), false),
        BinOp::Add(_) => (Binary::Add, false),
        BinOp::Sub(_) => (Binary::Sub, false),
        BinOp::Mul(_) => (Binary::Mul, false),
        BinOp::Div(_) => (Binary::Div, false),
        BinOp::Rem(_) => (Binary::Rem, false),
        BinOp::BitAnd(_) => (Binary::And, false),
        BinOp::BitOr(_) => (Binary::Or, false),
        BinOp::BitXor(_) => (Binary::Xor, false),
        BinOp::Shl(_) => (Binary::Shl, false),
        BinOp::Shr(_) => (Binary::Shr, false),
        BinOp::AddAssign(_) => (Binary::Add, true),
        BinOp::SubAssign(_) => (Binary::Sub, true),
        BinOp::MulAssign(_) => (Binary::Mul, true),
        BinOp::DivAssign(_) => (Binary::Div, true),
        BinOp::RemAssign(_) => (Binary::Rem, true),
        BinOp::BitAndAssign(_) => (Binary::And, true),
        BinOp::BitOrAssign(_) => (Binary::Or, true),
        BinOp::BitXorAssign(_) => (Binary::Xor, true),
        BinOp::ShlAssign(_) => (Binary::Shl, true),
        // `>>=` is the last operator that Rust has.
        _ => (Binary::Shr, true),
    };
    (Operator::Binary(op), assigns)
}
