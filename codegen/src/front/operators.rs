//! Checking operators, assignments and casts.

use syn::BinOp;

use super::body::{Body, Typed};
use super::expr::Checked;
use super::{refusals, span_of};
use crate::diagnostic::{Diagnostic, Span};
use crate::graph::{Binary, Compare, Unary};
use crate::hir::{Expr, Kind, Operator, Type};
use crate::number::Scalar;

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

    fn dereference(&mut self, written: &syn::Expr, star: Span) -> Checked {
        let (operand, ty) = self.expr(written);
        let span = star.to(operand.span);
        match operand.kind {
            Kind::Local(local) if self.locals[local].reference => Ok((Expr { span, ..operand }, ty)),
            _ => self.refuse(&ty, |ty| {
                Diagnostic::new(span, format!("type `{ty}` cannot be dereferenced")).help(refusals::POWERS)
            }),
        }
    }

    pub fn binary(&mut self, binary: &syn::ExprBinary) -> Checked {
        if let (operator, true) = operator(&binary.op) {
            let target = self.place(&binary.left)?;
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
                Operator::Both | Operator::Either => self.conditional(&link.right),
                _ => self.expr(&link.right),
            };
            ty = self.operate(operator, &link.op, (span, &ty), &right);
            span = span.to(right.0.span);
            rest.push((operator, right.0));
        }
        Ok((Expr { kind: Kind::Chain(Box::new(first), rest), span }, ty))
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
                (_, None) => error.help("work on one element at a time, in a `for` loop"),
                (_, Some(Scalar::Bool)) => error.help("convert it with `as u8 as f64`, or use `if`"),
                ("^", _) => error.help(refusals::POWERS),
                ("%", _) => error.help("for floats write `x - (x / y).floor() * y`"),
                _ => error,
            });
            return Type::Error;
        }
        let shift = matches!(operator, Operator::Binary(Binary::Shl | Binary::Shr));
        if !(shift && self.infer.scalar(&right.1).is_some_and(Scalar::is_integer) || self.infer.unify(ty, &right.1)) {
            let blame_left = self.infer.describe(ty) == "{integer}";
            self.report(match blame_left {
                true => self.mismatch(left_span, &right.1, ty),
                false => self.mismatch(right.0.span, ty, &right.1),
            });
            return Type::Error;
        }
        result
    }

    pub fn assign(&mut self, assign: &syn::ExprAssign) -> Checked {
        let syn::Expr::Tuple(targets) = &*assign.left else {
            let (target, ty) = self.place(&assign.left)?;
            let value = self.expect(&assign.right, &ty);
            return Ok(assignment(target, None, value));
        };
        let places = targets.elems.iter().map(|target| self.place(target)).collect::<Result<Vec<_>, _>>()?;
        let ty = Type::Tuple(places.iter().map(|(_, ty)| ty.clone()).collect());
        let value = self.expect(&assign.right, &ty);
        let span = self.at(targets.paren_token.span.open()).to(value.span);
        let (binding, local) = self.temporary(value, &ty);
        let part = |at| Expr { kind: Kind::Field(Box::new(Expr { kind: Kind::Local(local), span }), at), span };
        let stores = places.into_iter().enumerate().map(|(at, (target, _))| assignment(target, None, part(at)).0);
        Ok((Expr { kind: Kind::Block([binding].into_iter().chain(stores).collect()), span }, Type::unit()))
    }

    /// Checks something that is about to be changed.
    pub fn place(&mut self, written: &syn::Expr) -> Checked {
        let (place, ty) = self.expr(written);
        let mut root = &place;
        while let Kind::Field(base, _) | Kind::Index(base, _) = &root.kind {
            root = base;
        }
        match root.kind {
            Kind::Local(local) if self.locals[local].mutable => self.assignments.push(local),
            Kind::Local(local) => {
                let local = &self.locals[local];
                let error =
                    Diagnostic::new(place.span, format!("cannot assign to `{}`, which is not mutable", local.name));
                return Err(error.also(local.span, "declared here").help(match local.reference {
                    true => "what is behind a `&` cannot change: copy what you need into a `let mut`".into(),
                    false => format!("declare it as `mut {}`", local.name),
                }));
            }
            _ => return self.refuse(&ty, |_| Diagnostic::new(place.span, "cannot assign to this expression")),
        }
        Ok((place, ty))
    }

    pub fn cast(&mut self, cast: &syn::ExprCast) -> Checked {
        let (operand, from) = self.expr(&cast.expr);
        let to = self.checker.resolve(&cast.ty, &self.scope);
        let span = operand.span.to(span_of(self.scope.file, &cast.ty));
        // As in Rust, `3_000_000_000 as u64` is a `u64` literal.
        if matches!(operand.kind, Kind::Literal(_)) {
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

fn assignment(target: Expr, operator: Option<Operator>, value: Expr) -> Typed {
    let span = target.span.to(value.span);
    (Expr { kind: Kind::Assign(Box::new(target), operator, Box::new(value)), span }, Type::unit())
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
