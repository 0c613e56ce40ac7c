//! Checking a call against a function's signature: that of a helper, a method, or a generic library function.
//!
//! Closures are checked after the other arguments, which may be what gives their parameters a type.

use super::body::{Body, Typed};
use super::calls::WrittenCall;
use super::expr::Checked;
use super::finish::Target;
use super::generics::Generics;
use super::items::{FunctionSyntax, Input, Passing, Syntax};
use super::places::Borrow;
use super::types::Scope;
use super::{ParamType, counted};
use crate::base::diagnostic::Diagnostic;
use crate::hir::{Expr, Kind, Type};

pub enum Argument<'w> {
    Written(&'w syn::Expr),
    /// For a `&mut` parameter this is the place, and it is known to be mutable.
    Checked(Typed),
}

/// A call whose function has been found.
pub struct ItemCall<'w> {
    pub item: usize,
    /// The `Type` in `Type::function(..)`.
    pub owner: Option<Type>,
    pub turbofish: Option<&'w syn::AngleBracketedGenericArguments>,
    pub arguments: Vec<Argument<'w>>,
    /// The type that the result is likely to need.
    pub hint: Option<Type>,
    pub written: WrittenCall<'w>,
    /// Whether the first argument is written before a dot.
    pub has_receiver: bool,
}

/// A signature in terms of one call's generic arguments.
pub struct CallSignature {
    pub scope: Scope,
    pub params: Vec<ParamType>,
    pub result: Type,
}

impl<'a> Body<'_, 'a> {
    pub fn item_call(&mut self, mut call: ItemCall) -> Checked {
        let WrittenCall { name, name_span, span } = call.written;
        let defined = self.checker.items.list[call.item].span;
        let Syntax::Function(function) = self.checker.items.list[call.item].syntax else {
            return Err(Diagnostic::new(name_span, format!("`{name}` is a constant, not a function")));
        };
        let inputs = function.inputs();
        let receivers = usize::from(call.has_receiver);
        if inputs.len() != call.arguments.len() {
            let expected = counted(inputs.len() - receivers, "argument");
            let title = format!("`{name}` takes {expected} but is given {}", call.arguments.len() - receivers);
            let error = Diagnostic::new(name_span, title);
            return Err(if self.checker.items.is_library(defined.file) {
                error
            } else {
                error.also(defined, "defined here")
            });
        }
        let mut generics = self.fresh_generics(call.item);
        if let Some(written) = call.turbofish {
            self.turbofish(written, &mut generics)?;
        }
        if !self.deduce_constants(&mut call, function, &mut generics)? {
            return Ok(Typed::error(span));
        }
        let errors = self.checker.errors.len();
        let signature = self.call_signature(function, &generics);
        if self.checker.items.is_standard(defined.file) {
            self.checker.move_errors(errors, defined.file, name_span);
        }
        if let (Some(owner), Some(crate::hir::Generic::Type(own))) = (&call.owner, signature.scope.generic("Self")) {
            self.fits(owner, own);
        }
        let arguments = self.arguments(call, &inputs, &signature)?;
        let borrow = |(input, place): (&Input, _)| {
            (input.passing != Passing::Value).then_some(Borrow { place, mutable: input.passing == Passing::Mutable })
        };
        self.refuse_aliases(&inputs.iter().zip(&arguments).filter_map(borrow).collect::<Vec<_>>());
        let bound = generics.known();
        let target = if bound.is_empty() {
            let Some(number) = self.checker.instance(generics.item, bound) else { return Ok(Typed::error(span)) };
            Target::Function(number)
        } else {
            self.infers_late = true;
            Target::Generic(generics.item, bound)
        };
        let Expr { kind, .. } = self.call(target, arguments, span);
        self.compound(kind, signature.result, span)
    }

    /// Finds the values of a function's const parameters. False if an error that has been reported hides one.
    fn deduce_constants(
        &mut self,
        call: &mut ItemCall,
        function: FunctionSyntax,
        generics: &mut Generics,
    ) -> Result<bool, Diagnostic> {
        if let (Some(owner), Some(block)) = (&call.owner, self.checker.items.list[call.item].owner) {
            self.deduce(&block.self_ty, owner, generics);
        }
        let mut has_error = false;
        for (argument, input) in call.arguments.iter_mut().zip(function.inputs()) {
            if generics.missing().is_none() {
                break;
            }
            if let Argument::Written(written) = *argument
                && !is_closure(written)
            {
                *argument = Argument::Checked(self.argument(written, input.passing, None)?);
            }
            if let (Argument::Checked(given), Some(declared)) = (&*argument, input.ty) {
                has_error |= given.ty == Type::Error;
                self.deduce(declared, &given.ty, generics);
            }
        }
        if let (Some(hint), syn::ReturnType::Type(_, result)) = (&call.hint, &function.signature.output) {
            self.deduce(result, hint, generics);
        }
        let Some(missing) = generics.missing().filter(|_| !has_error) else { return Ok(generics.missing().is_none()) };
        let error = Diagnostic::new(call.written.name_span, format!("cannot infer `{missing}` for this call"));
        Err(error.help(match call.written.name {
            "from_fn" => "give the array its type where it is made: `let a: [f64; 3] = ..`".to_owned(),
            name => format!("give it: `{name}::<..>(..)`"),
        }))
    }

    pub fn call_signature(&mut self, function: FunctionSyntax, generics: &Generics) -> CallSignature {
        let scope = self.scope_of(generics);
        if generics.known().is_empty()
            && let Some(number) = self.checker.instance(generics.item, Vec::new())
        {
            let instance = &self.checker.instances[number];
            return CallSignature { scope, params: instance.params.clone(), result: instance.result.clone() };
        }
        self.apply_structural_bounds(generics.item, &scope);
        let (params, result) = self.checker.signature(function, &scope);
        CallSignature { scope, params, result }
    }

    /// Checks the arguments against the parameters, closures last.
    fn arguments(
        &mut self,
        call: ItemCall,
        inputs: &[Input],
        signature: &CallSignature,
    ) -> Result<Vec<Expr>, Diagnostic> {
        let mut checked = Vec::new();
        let mut late = Vec::new();
        for (position, argument) in call.arguments.into_iter().enumerate() {
            let param = &signature.params[position];
            let is_function = matches!(self.infer.resolve_shallow(&param.ty), Type::Function(_));
            let given = match argument {
                Argument::Written(written) if is_function || is_closure(written) => {
                    late.push((position, written));
                    checked.push(Expr::unit(call.written.span));
                    continue;
                }
                Argument::Written(written) => {
                    self.argument(written, inputs[position].passing, Some(param.ty.clone()))?
                }
                Argument::Checked(given) => given,
            };
            checked.push(self.pass(given, inputs[position].passing, param));
        }
        let bounds = self.checker.items.list[call.item].generics();
        self.apply_bounds(&bounds, &signature.scope, call.written.name_span)?;
        if let Some(hint) = call.hint.filter(|_| !late.is_empty()) {
            self.infer.try_to_unify(&signature.result, &hint);
        }
        for (position, written) in late {
            checked[position] = self.expect(written, &signature.params[position].ty);
        }
        Ok(checked)
    }

    pub fn argument(&mut self, written: &syn::Expr, passing: Passing, hint: Option<Type>) -> Checked {
        if passing == Passing::Mutable { self.borrowed(written) } else { Ok(self.hinted(written, hint)) }
    }

    /// Converts a checked argument for its parameter.
    fn pass(&mut self, mut given: Typed, passing: Passing, param: &ParamType) -> Expr {
        if self.infer.is_error_or_never(&given.ty) {
            self.infer.give_up_on(&param.ty);
        } else if passing == Passing::Mutable && matches!(param.ty, Type::Mutable(_)) {
            let span = given.expr.span;
            given = Typed::new(Kind::Borrow(Box::new(given.expr)), span, Type::Mutable(given.ty.into()));
        } else if passing == Passing::Shared {
            given = self.dereferenced(given);
        }
        self.coerce(given, &param.ty)
    }
}

fn is_closure(written: &syn::Expr) -> bool {
    match written {
        syn::Expr::Reference(reference) => is_closure(&reference.expr),
        syn::Expr::Paren(inner) => is_closure(&inner.expr),
        _ => matches!(written, syn::Expr::Closure(_)),
    }
}
