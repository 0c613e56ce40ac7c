//! Requiring a type of an expression, and what to say when it has another.

use super::body::{Body, Typed};
use super::finish::PendingLiteral;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::hir::{Expr, Kind, Type};

impl Body<'_, '_> {
    /// Checks an expression that must have a given type.
    pub fn expect(&mut self, written: &syn::Expr, expected: &Type) -> Expr {
        let typed = self.hinted(written, Some(expected.clone()));
        self.coerce(typed, expected)
    }

    /// Requires a checked expression to have a given type, or one that converts to it.
    pub fn coerce(&mut self, typed: Typed, expected: &Type) -> Expr {
        let Typed { expr, ty: found } = match self.infer.resolve_shallow(expected) {
            Type::Iterator(_) => self.iterated(typed),
            Type::Mutable(_) => self.reborrowed(typed),
            Type::Unknown(_) if self.infer.is_open(expected) => typed,
            _ => self.dereferenced(typed),
        };
        let fits = self.fits(&found, expected);
        if !fits {
            let error = if found == Type::unit() {
                self.no_value(&expr, expected)
            } else {
                self.mismatch(tail(&expr).span, expected, &found)
            };
            self.report(error);
        }
        expr
    }

    /// Makes `found` the `expected` type if it can be, or an array or a `Vec` where a slice is expected.
    pub fn fits(&mut self, found: &Type, expected: &Type) -> bool {
        match (self.infer.resolve_shallow(expected), self.infer.resolve_shallow(found)) {
            (Type::Slice(expected), Type::Array(found, _) | Type::Vec(found)) => self.infer.unify(&expected, &found),
            (Type::Mutable(expected), Type::Mutable(found)) => self.fits(&found, &expected),
            _ => self.infer.unify(expected, found),
        }
    }

    /// The error for an expression of type `()`, where a value is needed.
    pub fn no_value(&mut self, expr: &Expr, expected: &Type) -> Diagnostic {
        let mut culprit = tail(expr);
        while let Kind::If(branch) = &culprit.kind {
            if self.stray_semicolon(&branch.then, expected).is_some() {
                culprit = tail(&branch.then);
            } else if matches!(branch.otherwise.kind, Kind::List(_)) {
                return missing_else(culprit.span);
            } else {
                culprit = tail(&branch.otherwise);
            }
        }
        match self.stray_semicolon(culprit, expected) {
            Some(at) => self.mismatch(at, expected, &Type::unit()).help("remove this semicolon to use the value"),
            None => self.mismatch(culprit.span, expected, &Type::unit()).help(match culprit.kind {
                Kind::Call(..) => "the function has no return type",
                _ => "end the block with its value, and no semicolon",
            }),
        }
    }

    /// The semicolon that keeps a block from having the expected type.
    pub fn stray_semicolon(&mut self, block: &Expr, expected: &Type) -> Option<Span> {
        let end = tail(block).span.bytes();
        let discarded = self.discarded.iter().rfind(|discarded| discarded.closing_brace.bytes() == end)?;
        self.infer.unify(&discarded.ty, expected).then_some(discarded.semicolon)
    }

    /// The error for two types that differ, with a conversion as help if both are scalars.
    pub fn mismatch(&self, span: Span, expected: &Type, found: &Type) -> Diagnostic {
        let wanted = self.infer.describe(expected);
        let got = self.infer.describe(found);
        let error = Diagnostic::new(span, "mismatched types").label(format!("expected `{wanted}`, found `{got}`"));
        match (self.infer.resolve_shallow(expected), self.infer.resolve_shallow(found)) {
            (Type::Records(_), Type::Vec(_)) => {
                return Diagnostic::new(span, "a `&mut Vec` parameter takes only the program's records")
                    .help("to change the elements of a local `Vec`, declare the parameter as `&mut [T]`");
            }
            (Type::Vec(_) | Type::Slice(_), Type::Records(_)) => {
                return Diagnostic::new(span, "records cannot be read back")
                    .help("keep what you need in a local `vec![0.0; n]` as well");
            }
            (Type::Vec(_), Type::Array(..) | Type::Slice(_)) => return error.help("convert it with `.to_vec()`"),
            (Type::Mutable(_), _) => return error.help("it may be changed, so pass it with `&mut`"),
            (Type::Array(..) | Type::Slice(_) | Type::Vec(_), Type::Iterator(_)) => {
                return error.help("`collect` it into a `Vec`, or make an array with `std::array::from_fn`");
            }
            (Type::Scalar(_), found) if self.checker.inside_option(&found).is_some() => {
                return error.help("say what `None` gives with `unwrap_or(..)`, or refuse the row with `unwrap()`");
            }
            _ => {}
        }
        let (Some(to), Some(from)) = (self.infer.scalar(expected), self.infer.scalar(found)) else {
            return error;
        };
        // After `let mut sum = 0; sum += x;` the mistake is in the literal, which gave `sum` its type.
        let is_origin =
            |literal: &&PendingLiteral| self.infer.resolve_shallow(&literal.ty) == self.infer.resolve_shallow(expected);
        if wanted == "{integer}"
            && from.is_float()
            && let Some(origin) = self.literals.iter().find(is_origin).map(|literal| literal.span)
            && let Some(digits) = self.digits(origin)
        {
            return error.also(origin, "the type comes from this integer").help(format!("write `{digits}.0`"));
        }
        error.help(match (to, from, self.digits(span)) {
            (Scalar::Bool, ..) if from.is_float() => "compare it: `!= 0.0`".into(),
            (Scalar::Bool, ..) => "compare it: `!= 0`".into(),
            _ if to.is_half() => format!("convert it with `{to}::from_f32(..)`"),
            _ if from.is_half() => "convert it with `.to_f32()`".into(),
            (_, Scalar::Bool, _) if to.is_float() => format!("convert it with `as u8 as {to}`, or use `if`"),
            (.., Some(digits)) if to.is_float() => format!("write `{digits}.0`"),
            _ if got == "{float}" => "use an integer here".into(),
            _ => format!("convert it with `as {to}`"),
        })
    }

    /// The text at a span, if it is a plain integer.
    pub fn digits(&self, span: Span) -> Option<&str> {
        let text = self.checker.sources[span.file].text.get(span.bytes())?;
        text.replace('_', "").parse::<i128>().is_ok().then_some(text)
    }
}

/// The expression that gives a block its value.
pub fn tail(mut expr: &Expr) -> &Expr {
    while let Kind::Block(statements) = &expr.kind
        && let Some(last) = statements.last()
    {
        expr = last;
    }
    expr
}

pub fn missing_else(span: Span) -> Diagnostic {
    Diagnostic::new(span, "`if` may be missing an `else` clause")
        .help("an `if` that has a value needs one on both sides")
}
