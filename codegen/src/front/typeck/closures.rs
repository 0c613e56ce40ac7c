//! Checking closures, calls of them, and functions that are used as values.

use std::rc::Rc;

use quote::format_ident;

use super::body::{BindingMode, Body, Typed};
use super::calls::{Arguments, WrittenCall};
use super::counted;
use super::expr::Checked;
use super::infer::Family;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::front::syntax::span_of;
use crate::hir::{Capture, Closure, Expr, Kind, Pattern, Signature, Type};

impl Body<'_, '_> {
    pub fn closure(&mut self, written: &syn::ExprClosure, hint: Option<Type>) -> Checked {
        let bars = self.at(written.inputs_begin.span).to(self.at(written.inputs_end.span));
        if written.asyncness.is_some() {
            return Err(Diagnostic::new(bars, "a closure cannot be `async`"));
        }
        let mut signature = self.expected_signature(written.inputs.len(), hint, bars)?;
        if let syn::ReturnType::Type(_, ty) = &written.output {
            signature.result = self.resolve(ty);
        }
        self.infers_late = true;
        let first_local = self.locals.len();
        let first_read = self.reads.len();
        let outer_result = std::mem::replace(&mut self.result, signature.result.clone());
        let outer_breakables = std::mem::take(&mut self.breakables);
        let ((params, body), changed) = self.assigning(|body| {
            body.scoped(|body| {
                let params =
                    written.inputs.iter().zip(&signature.params).map(|(param, ty)| body.closure_param(param, ty));
                let params: Vec<Pattern> = params.collect();
                body.refuse_repeated_names(first_local);
                let value = body.hinted(&written.body, Some(signature.result.clone()));
                if value.ty == Type::Error {
                    body.infer.give_up_on(&signature.result);
                }
                (params, body.coerce(value, &signature.result))
            })
        });
        self.result = outer_result;
        self.breakables = outer_breakables;

        let is_owned = |&&local: &&usize| written.capture.is_some() && self.locals[local].mode != BindingMode::RefMut;
        if let Some(&local) = changed.iter().find(is_owned) {
            let title = format!("a `move` closure cannot change its copy of `{}`", self.locals[local].name);
            self.report(Diagnostic::new(bars, title).help("remove `move`, and change the variable itself"));
        }
        let mut captured: Vec<usize> = self.reads.drain(first_read..).filter(|&local| local < first_local).collect();
        captured.extend(&changed);
        captured.sort_unstable();
        captured.dedup();
        self.reads.extend(&captured);
        let span = bars.to(body.span);
        let captures: Vec<Capture> =
            captured.into_iter().map(|local| Capture { local, is_changed: changed.contains(&local) }).collect();
        let values = captures.iter().map(|&capture| captured_value(capture, span)).collect();
        self.closures.push(Closure { params, body, captures });
        self.compound(Kind::Closure(self.closures.len() - 1, values), Type::Function(Rc::new(signature)), span)
    }

    /// What is known of a closure's signature before its body is checked.
    fn expected_signature(&mut self, arity: usize, hint: Option<Type>, bars: Span) -> Result<Signature, Diagnostic> {
        match hint {
            Some(Type::Function(expected)) if expected.params.len() != arity => {
                let wanted = counted(expected.params.len(), "argument");
                let error = Diagnostic::new(bars, format!("this closure must take {wanted}, but takes {arity}"));
                self.infer.give_up_on(&expected.result);
                Err(match &*expected.params {
                    [only] if matches!(self.infer.resolve_shallow(only), Type::Tuple(_)) => {
                        error.help("take the tuple apart: `|(a, b)|`")
                    }
                    _ => error,
                })
            }
            Some(Type::Function(expected)) => {
                Ok(Signature { params: expected.params.clone(), result: expected.result.clone() })
            }
            Some(Type::Error) => Ok(Signature { params: vec![Type::Error; arity], result: Type::Error }),
            _ => Ok(Signature {
                params: (0..arity).map(|_| self.infer.fresh(Family::Any)).collect(),
                result: self.infer.fresh(Family::Any),
            }),
        }
    }

    fn closure_param(&mut self, written: &syn::Pat, ty: &Type) -> Pattern {
        let syn::Pat::Type(typed) = written else { return self.pattern(written, ty, BindingMode::ValueOrRef) };
        let annotation = self.resolve(&typed.ty);
        if !self.fits(ty, &annotation) {
            self.report(self.mismatch(span_of(self.scope.file, &typed.ty), ty, &annotation));
        }
        self.pattern(&typed.pat, &annotation, BindingMode::ValueOrRef)
    }

    /// A function's name as a value, which is the closure `|a, b| name(a, b)`. `arity` is how many arguments it takes.
    pub fn function_value(&mut self, path: &syn::ExprPath, arity: usize, hint: Option<Type>) -> Checked {
        let at = path.path.segments.last().map_or(proc_macro2::Span::call_site(), |last| last.ident.span());
        // A call that the hint does not fit says so better than the closure would.
        let arity = if let Some(Type::Function(expected)) = &hint { expected.params.len() } else { arity };
        let names: Vec<syn::Ident> =
            (0..arity).map(|position| format_ident!("_argument{position}", span = at)).collect();
        self.closure(&syn::parse_quote_spanned!(at=> |#(#names),*| #path(#(#names),*)), hint)
    }

    /// A call of a closure.
    pub fn apply(&mut self, closure: Expr, signature: &Signature, written: &Arguments, call: WrittenCall) -> Checked {
        call.check_arity(signature.params.len(), written.len())?;
        let arguments = written.iter().zip(&signature.params).map(|(argument, ty)| self.expect(argument, ty)).collect();
        Ok(Typed::new(Kind::Apply(Box::new(closure), arguments), call.span, signature.result.clone()))
    }
}

/// What a closure keeps of a local: its value, or a `&mut` to it.
fn captured_value(capture: Capture, span: Span) -> Expr {
    let local = Expr { kind: Kind::Local(capture.local), span };
    if capture.is_changed { Expr { kind: Kind::Borrow(Box::new(local)), span } } else { local }
}
