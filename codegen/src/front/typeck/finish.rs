//! What can be decided only once all of a function's types are inferred.
//!
//! In `let x = 1; f(-x)`, the type of the literal is not known until the call. So literals, negations, conversions and
//! calls of builtins are noted while the body is checked, and finished here.

use super::body::Body;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::{Number, Scalar};
use crate::hir::{Callee, Generic, Type};

/// A literal whose type may still be unknown.
pub struct PendingLiteral {
    pub literal: Literal,
    pub ty: Type,
    pub span: Span,
}

pub enum Literal {
    Integer(i128),
    /// The digits are kept, so that they are rounded once, to the type that the literal turns out to have.
    Float(String),
    Exact(Number),
}

pub struct PendingCall {
    pub target: Target,
    pub span: Span,
}

pub enum Target {
    /// The instance with this number.
    Function(usize),
    /// This item, for whichever types its generic arguments turn out to be.
    Generic(usize, Vec<(String, Generic)>),
    /// A function of the math library, for whichever float type this turns out to be.
    Builtin(&'static str, Type),
}

/// A unary minus, whose operand must not turn out to be unsigned.
pub struct Negation {
    pub ty: Type,
    pub span: Span,
}

/// A call such as `f64::from(x)`, whose argument must turn out to convert without loss.
pub struct Conversion {
    pub from: Type,
    pub to: Scalar,
    /// The argument.
    pub span: Span,
}

impl Body<'_, '_> {
    pub fn check_conversions(&mut self) {
        for Conversion { from, to, span } in std::mem::take(&mut self.conversions) {
            if let Some(from) = self.infer.scalar(&from).filter(|&from| !is_lossless(from, to)) {
                let error = Diagnostic::new(span, format!("`{to}::from` does not take `{from}`"));
                self.report(error.help(match to {
                    Scalar::Bool => "compare it with zero instead".into(),
                    _ if to.is_half() => format!("convert it with `{to}::from_f32(..)`"),
                    _ if to.is_float() && self.digits(span).is_some() => "write the number with a point".into(),
                    _ => format!("a conversion that can lose digits is written `as {to}`"),
                }));
            }
        }
    }

    pub fn check_negations(&mut self) {
        for Negation { ty, span } in std::mem::take(&mut self.negations) {
            if let Some(ty) = self.infer.scalar(&ty).filter(|ty| !ty.is_float() && !ty.is_signed()) {
                let error = Diagnostic::new(span, format!("cannot apply unary operator `-` to type `{ty}`"));
                self.report(error.help("convert it first: `as i64` or `as f64`"));
            }
        }
    }

    /// The value of each literal. One that is out of range is reported, and counts as zero.
    pub fn finish_literals(&mut self) -> Vec<Number> {
        let mut numbers = Vec::new();
        for PendingLiteral { literal, ty, span } in std::mem::take(&mut self.literals) {
            let ty = self.infer.scalar(&ty).unwrap_or(Scalar::F64);
            let number = match literal {
                Literal::Exact(number) => Some(number),
                Literal::Integer(value) => Number::checked(ty, value),
                Literal::Float(digits) => Number::parse(ty, &digits).filter(|number| number.to_f64().is_finite()),
            };
            if number.is_none() {
                self.report(out_of_range(ty, span));
            }
            numbers.push(number.unwrap_or(Number::zero(ty)));
        }
        numbers
    }

    /// The function that a call reaches, or `None` after an error.
    pub fn finish_call(&mut self, call: &PendingCall) -> Option<Callee> {
        let (name, ty) = match &call.target {
            Target::Function(function) => return Some(Callee { function: *function, widen: false }),
            Target::Generic(item, generics) => return self.finish_generic_call(*item, generics, call.span),
            Target::Builtin(name, ty) => (name, ty),
        };
        // For `f32` the library may have a function of its own. If not, the one for `f64` is used.
        let is_f32 = self.infer.scalar(ty) == Some(Scalar::F32);
        let for_f32 = if is_f32 { self.library_item(&format!("{name}_f32")) } else { None };
        let widen = is_f32 && for_f32.is_none();
        let item = for_f32.or_else(|| self.library_item(name));
        let function = item.and_then(|item| self.checker.instance(item, Vec::new()));
        if function.is_none() {
            self.report(Diagnostic::new(call.span, format!("the math library has no `{name}`")));
        }
        function.map(|function| Callee { function, widen })
    }

    fn finish_generic_call(&mut self, item: usize, generics: &[(String, Generic)], span: Span) -> Option<Callee> {
        let mut bound = Vec::new();
        for (name, generic) in generics {
            if matches!(generic, Generic::Type(ty) if self.infer.is_open(ty))
                && self.checker.errors.len() == self.errors
            {
                let error = Diagnostic::new(span, format!("cannot infer `{name}` for this call"));
                self.report(error.help(format!("give it: `{}::<..>(..)`", self.checker.items.list[item].name)));
            }
            bound.push((name.clone(), self.infer.resolve_generic(generic)));
        }
        // After an error the types may be defaults that the user never meant, which the callee would be blamed for.
        if self.checker.errors.len() > self.errors {
            return None;
        }
        let function = self.checker.instance(item, bound)?;
        if self.checker.items.is_standard(self.checker.items.list[item].span.file) {
            self.checker.instances[function].used_at.get_or_insert(self.used_at.unwrap_or(span));
        }
        Some(Callee { function, widen: false })
    }

    fn library_item(&mut self, name: &str) -> Option<usize> {
        self.checker.items.builtin(name).unwrap_or_else(|error| {
            self.report(error);
            None
        })
    }
}

fn out_of_range(ty: Scalar, span: Span) -> Diagnostic {
    let (least, greatest) = ty.range();
    let help = if ty.is_float() {
        format!("an infinity is written `{ty}::INFINITY`")
    } else if ty == Scalar::I32 {
        format!("the range of `i32` is `{least}..={greatest}`; a suffix such as `_i64` gives another type")
    } else {
        format!("the range of `{ty}` is `{least}..={greatest}`")
    };
    Diagnostic::new(span, format!("literal out of range for `{ty}`")).help(help)
}

/// Whether Rust implements `From<from>` for `to`.
fn is_lossless(from: Scalar, to: Scalar) -> bool {
    match (from, to) {
        _ if from == to => true,
        (_, Scalar::Bool) | (Scalar::Usize, _) => false,
        (Scalar::Bool, _) => !to.is_half(),
        (Scalar::U8, _) => true,
        _ if to.is_float() => from.size() < to.size(),
        _ => {
            from.is_integer() && to != Scalar::Usize && from.size() < to.size() && (to.is_signed() || !from.is_signed())
        }
    }
}
