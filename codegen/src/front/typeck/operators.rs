//! Checking operators and casts.

use syn::BinOp;

use super::body::{BindingMode, Body, Typed};
use super::expr::Checked;
use super::finish::{Negation, Target};
use super::infer::Family;
use super::overloads::method_of;
use super::places::{Change, assignment};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::{refusals, span_of};
use crate::graph::{Binary, Compare, Unary};
use crate::hir::{Expr, Kind, Operator, Struct, Type};

/// What is known of the left operand of an operator, which may be a long chain of other operators.
#[derive(Clone, Copy)]
struct Left<'t> {
    span: Span,
    ty: &'t Type,
}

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
        let Typed { expr: operand, ty } = self.value(&unary.expr);
        let span = symbol.to(operand.span);
        if let Some(item) = self.overload(if op == Unary::Neg { "neg" } else { "not" }, &[&ty]) {
            return Ok(self.call_overload(item, vec![Typed { expr: operand, ty }], span));
        }
        if self.infer.is_open(&ty) && op == Unary::Not {
            self.infer.unify(&ty, &Type::BOOL);
        }
        match self.infer.scalar(&ty) {
            Some(_) if op == Unary::Neg => self.negations.push(Negation { ty: ty.clone(), span }),
            None if self.infer.is_open(&ty) && self.infer.restrict(&ty, Family::Number) => {
                self.negations.push(Negation { ty: ty.clone(), span });
            }
            Some(scalar) if !scalar.is_float() => {}
            _ if self.infer.is_error_or_never(&ty) => {}
            _ => {
                let symbol = if op == Unary::Neg { '-' } else { '!' };
                let title = format!("cannot apply unary operator `{symbol}` to type `{}`", self.infer.describe(&ty));
                return Err(Diagnostic::new(span, title));
            }
        }
        Ok(Typed::new(Kind::Unary(op, Box::new(operand)), span, ty))
    }

    pub fn binary(&mut self, binary: &syn::ExprBinary) -> Checked {
        if is_assignment(&binary.op) {
            let operator = operator(&binary.op);
            let target = self.place(&binary.left, Change::Update)?;
            let value = self.value(&binary.right);
            let method = format!("{}_assign", method_of(operator).unwrap_or_default());
            if let Some(item) = self.overload(&method, &[&target.ty, &value.ty]) {
                let span = target.expr.span.to(value.expr.span);
                return Ok(self.call_overload(item, vec![target, value], span));
            }
            self.operate(operator, &binary.op, Left { span: target.expr.span, ty: &target.ty }, &value);
            if self.is_float_remainder(operator, &target.ty) {
                // As for any other operator, the right side is evaluated before the place is read.
                let span = target.expr.span.to(value.expr.span);
                let divisor = self.temporary(value.expr, &value.ty);
                let operands = vec![target.expr, Expr { kind: Kind::Local(divisor.local), span }];
                let update = self.call(Target::Builtin("rem_assign", target.ty), operands, span);
                return Ok(Typed::new(Kind::Block(vec![divisor.binding, update]), span, Type::unit()));
            }
            return Ok(assignment(target.expr, Some(operator), value.expr));
        }
        // `a + b + c` parses as `(a + b) + c`. It is flattened in a loop, because recursion would limit the length of a
        // sum.
        let mut links = vec![binary];
        let mut leftmost = &*binary.left;
        while let syn::Expr::Binary(inner) = leftmost
            && !is_assignment(&inner.op)
        {
            links.push(inner);
            leftmost = &inner.left;
        }
        let mut left = self.value(leftmost);
        let mut is_chain = false;
        for link in links.into_iter().rev() {
            let right = match operator(&link.op) {
                Operator::Binary(Binary::Mul) if self.is_power(link) => {
                    let stars = span_of(self.scope.file, &link.op).to(refusals::locate(self.scope.file, &link.right));
                    self.report(Diagnostic::new(stars, "there is no `**` operator").help(refusals::POWERS));
                    Typed::error(stars)
                }
                Operator::Both | Operator::Either => self.conditional(&link.right),
                Operator::Compare(_) => self.hinted(&link.right, Some(left.ty.clone())),
                _ => self.expr(&link.right),
            };
            left = self.extend_chain(left, is_chain, &link.op, right);
            is_chain = true;
        }
        Ok(left)
    }

    /// `left operator right`, for operands that have been checked.
    pub fn applied(&mut self, left: Typed, written: &BinOp, right: Typed) -> Typed {
        self.extend_chain(left, false, written, right)
    }

    /// The same. If `left` is a chain that `may_extend` lets it, the operator becomes one more link of it.
    fn extend_chain(&mut self, left: Typed, may_extend: bool, written: &BinOp, right: Typed) -> Typed {
        let operator = operator(written);
        let right = self.dereferenced(right);
        if self.is_compound_operation(operator, &left.ty, &right.ty) {
            return self.compound_operation(left, operator, right);
        }
        let ty = self.operate(operator, written, Left { span: left.expr.span, ty: &left.ty }, &right);
        let span = left.expr.span.to(right.expr.span);
        if self.is_float_remainder(operator, &ty) {
            let expr = self.call(Target::Builtin("rem", ty.clone()), vec![left.expr, right.expr], span);
            return Typed { expr, ty };
        }
        let (first, mut links) = match left.expr.kind {
            Kind::Chain(first, links) if may_extend => (first, links),
            kind => (Box::new(Expr { kind, span: left.expr.span }), Vec::new()),
        };
        links.push((operator, right.expr));
        Typed::new(Kind::Chain(first, links), span, ty)
    }

    /// Whether this is `%` on floats, which the math library computes.
    fn is_float_remainder(&self, operator: Operator, ty: &Type) -> bool {
        operator == Operator::Binary(Binary::Rem) && self.infer.scalar(ty).is_some_and(Scalar::is_float)
    }

    /// Whether a product is really `x ** y`, which parses as `x * *y`.
    fn is_power(&mut self, product: &syn::ExprBinary) -> bool {
        let syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(star), expr, .. }) = &*product.right else {
            return false;
        };
        let touching = span_of(self.scope.file, &product.op).bytes().end == self.at(star.span).bytes().start;
        touching && matches!(self.binding_mode(expr), BindingMode::Value | BindingMode::ValueOrRef)
    }

    /// Checks a condition that may be skipped: the right operand of `&&` or `||`, or the `if` of a `match` arm.
    pub fn conditional(&mut self, written: &syn::Expr) -> Typed {
        let (condition, assigned) = self.assigning(|body| body.expr(written));
        if !assigned.is_empty() {
            let error = Diagnostic::new(condition.expr.span, "a condition that may be skipped cannot assign");
            self.report(error.help("use a nested `if`"));
        }
        condition
    }

    /// The type of `left operator right`.
    fn operate(&mut self, operator: Operator, written: &BinOp, left: Left, right: &Typed) -> Type {
        let ty = left.ty;
        if matches!(operator, Operator::Both | Operator::Either) {
            for (span, ty) in [(left.span, left.ty), (right.expr.span, &right.ty)] {
                if !self.infer.unify(ty, &Type::BOOL) {
                    self.report(self.mismatch(span, &Type::BOOL, ty));
                }
            }
            return Type::BOOL;
        }
        let result = if matches!(operator, Operator::Compare(_)) { Type::BOOL } else { ty.clone() };
        if self.infer.is_error_or_never(ty) {
            return result;
        }
        if self.infer.is_open(ty) && self.infer_operand(operator, ty, &right.ty) {
            return result;
        }
        let scalar = self.infer.scalar(ty);
        let (symbol, applies) = match operator {
            Operator::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) => {
                (op.symbol(), scalar.map(|t| !t.is_float()))
            }
            Operator::Binary(op @ (Binary::Shl | Binary::Shr)) => (op.symbol(), scalar.map(Scalar::is_integer)),
            Operator::Binary(op) => (op.symbol(), scalar.map(|ty| ty != Scalar::Bool)),
            Operator::Compare(op) => (op.symbol(), scalar.map(|_| true)),
            Operator::Both | Operator::Either => ("", None),
        };
        if applies != Some(true) {
            let title = format!("cannot apply `{symbol}` to type `{}`", self.infer.describe(ty));
            let error = Diagnostic::new(span_of(self.scope.file, written), title);
            self.report(match (symbol, scalar) {
                (_, None) => match self.infer.resolve_shallow(ty) {
                    Type::Array(..) | Type::Slice(_) => {
                        error.help("work on one element at a time, with `map` or `iter`")
                    }
                    Type::Struct(_) if self.checker.inside_option(&self.infer.resolve_shallow(ty)).is_some() => {
                        error.help("say what `None` gives with `unwrap_or(..)`, or refuse the row with `unwrap()`")
                    }
                    Type::Struct(_) if method_of(operator).is_some() => error.help(format!(
                        "implement its trait from `std::ops`, for a right operand of type `{}`",
                        self.infer.describe(&right.ty)
                    )),
                    unit if unit == Type::unit() => error.also(left.span, "this has no value"),
                    _ => error.help("work on one field at a time"),
                },
                (_, Some(Scalar::Bool)) => error.help("convert it with `as u8 as f64`, or use `if`"),
                ("^", _) => error.help(refusals::POWERS),
                ("&" | "|", _) => error.help("join comparisons with `&&` or `||`"),
                _ => error,
            });
            return Type::Error;
        }
        let shift = matches!(operator, Operator::Binary(Binary::Shl | Binary::Shr));
        // A shift may be by an integer of any type.
        let is_shift_by_integer = shift && self.infer.scalar(&right.ty).is_some_and(Scalar::is_integer);
        let types_agree = is_shift_by_integer || self.infer.unify(ty, &right.ty);
        if !types_agree {
            // The integer is the one to convert, unless it is being assigned to.
            let mixed =
                scalar.is_some_and(Scalar::is_integer) && self.infer.scalar(&right.ty).is_some_and(Scalar::is_float);
            let blame_left = mixed && !shift && !is_assignment(written);
            self.report(if blame_left {
                self.mismatch(left.span, &right.ty, ty)
            } else {
                self.mismatch(right.expr.span, ty, &right.ty)
            });
            return Type::Error;
        }
        result
    }

    /// Learns what it can of a left operand whose type is not known yet, such as the parameter of `|x| x * x`. Says
    /// whether that leaves nothing more to check.
    fn infer_operand(&mut self, operator: Operator, left: &Type, right: &Type) -> bool {
        if self.infer.is_error_or_never(right) {
            return true;
        }
        if !matches!(operator, Operator::Binary(Binary::Shl | Binary::Shr)) {
            self.infer.unify(left, right);
        }
        if !self.infer.is_open(left) {
            return false;
        }
        let is_for_any_number = matches!(
            operator,
            Operator::Compare(_) | Operator::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div)
        );
        self.infer.restrict(left, if is_for_any_number { Family::Number } else { Family::Integer });
        is_for_any_number
    }

    pub fn cast(&mut self, cast: &syn::ExprCast) -> Checked {
        let Typed { expr: mut operand, ty: mut from } = self.value(&cast.expr);
        let to = self.checker.resolve(&cast.ty, &self.scope);
        let span = operand.span.to(span_of(self.scope.file, &cast.ty));
        if let Type::Struct(declared) = self.infer.resolve_shallow(&from)
            && let (true, [(_, discriminant)]) = (declared.is_enum(), &*declared.fields)
            && self.infer.scalar(&to).is_some_and(Scalar::is_integer)
        {
            operand = Expr { span: operand.span, kind: Kind::Field(Box::new(operand), Struct::DISCRIMINANT) };
            from = discriminant.clone();
        }
        if let (true, Type::Scalar(scalar)) = (self.infer.is_open(&from), &to) {
            self.infer.restrict(&from, Family::Number);
            return Ok(Typed::new(Kind::Cast(Box::new(operand), *scalar), span, to));
        }
        // As in Rust, `3_000_000_000 as u64` is a `u64` literal.
        let unsigned = if let Kind::Unary(_, inner) = &operand.kind { inner } else { &operand };
        if matches!(unsigned.kind, Kind::Literal(_)) {
            self.infer.unify(&from, &to);
        }
        if self.infer.is_error_or_never(&from) || to == Type::Error {
            return Ok(Typed { expr: operand, ty: to });
        }
        let help = match (self.infer.scalar(&from), self.infer.scalar(&to)) {
            (Some(from), Some(to)) if from.is_half() || to.is_half() => {
                "use `.to_f32()` and `f16::from_f32(..)`".into()
            }
            (Some(Scalar::Bool), Some(to)) if to.is_float() => format!("go through an integer: `as u8 as {to}`"),
            (Some(from), Some(Scalar::Bool)) if from != Scalar::Bool => "compare it with zero instead".into(),
            (Some(_), Some(scalar)) => return Ok(Typed::new(Kind::Cast(Box::new(operand), scalar), span, to)),
            _ => "`as` converts one number to another".to_owned(),
        };
        let title = format!("cannot cast `{}` as `{}`", self.infer.describe(&from), self.infer.describe(&to));
        Err(Diagnostic::new(span, title).help(help))
    }
}

/// What a written operator computes. For `+=` and the like, that is the operator without its `=`.
fn operator(written: &BinOp) -> Operator {
    match written {
        BinOp::And(_) => Operator::Both,
        BinOp::Or(_) => Operator::Either,
        BinOp::Eq(_) => Operator::Compare(Compare::Eq),
        BinOp::Ne(_) => Operator::Compare(Compare::Ne),
        BinOp::Lt(_) => Operator::Compare(Compare::Lt),
        BinOp::Le(_) => Operator::Compare(Compare::Le),
        BinOp::Gt(_) => Operator::Compare(Compare::Gt),
        BinOp::Ge(_) => Operator::Compare(Compare::Ge),
        BinOp::Add(_) | BinOp::AddAssign(_) => Operator::Binary(Binary::Add),
        BinOp::Sub(_) | BinOp::SubAssign(_) => Operator::Binary(Binary::Sub),
        BinOp::Mul(_) | BinOp::MulAssign(_) => Operator::Binary(Binary::Mul),
        BinOp::Div(_) | BinOp::DivAssign(_) => Operator::Binary(Binary::Div),
        BinOp::Rem(_) | BinOp::RemAssign(_) => Operator::Binary(Binary::Rem),
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => Operator::Binary(Binary::And),
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => Operator::Binary(Binary::Or),
        BinOp::BitXor(_) | BinOp::BitXorAssign(_) => Operator::Binary(Binary::Xor),
        BinOp::Shl(_) | BinOp::ShlAssign(_) => Operator::Binary(Binary::Shl),
        // Rust has no other operators but `>>` and `>>=`.
        _ => Operator::Binary(Binary::Shr),
    }
}

/// Whether an operator is `+=` or another compound assignment.
fn is_assignment(written: &BinOp) -> bool {
    matches!(
        written,
        BinOp::AddAssign(_)
            | BinOp::SubAssign(_)
            | BinOp::MulAssign(_)
            | BinOp::DivAssign(_)
            | BinOp::RemAssign(_)
            | BinOp::BitAndAssign(_)
            | BinOp::BitOrAssign(_)
            | BinOp::BitXorAssign(_)
            | BinOp::ShlAssign(_)
            | BinOp::ShrAssign(_)
    )
}
