//! Finding what `Type::name` and `value.name(..)` mean among the items of `impl` blocks.

use super::body::{Body, Typed};
use super::calls::{Arguments, WrittenCall};
use super::expr::Checked;
use super::finish::Target;
use super::item_calls::{Argument, ItemCall};
use super::items::{Passing, Syntax};
use super::places::Change;
use super::types::generic_arguments;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::hir::{Generic, Type};

/// The type that a path names, or goes through.
#[derive(Clone)]
pub enum Owner {
    Type(Type),
    /// A generic type whose arguments are to be inferred.
    Item(usize),
}

impl Body<'_, '_> {
    /// The type that these names mean, if any. `written` is the last of them, where that is not from a `use`.
    pub fn owner(
        &mut self,
        names: &[String],
        written: Option<&syn::PathSegment>,
        span: Span,
    ) -> Result<Option<Owner>, Diagnostic> {
        let Some(name) = names.last() else { return Ok(None) };
        if let Some(Generic::Type(ty)) = self.scope.generic(&names.join("::")) {
            return Ok(Some(Owner::Type(ty.clone())));
        }
        if let Some(scalar) = Scalar::named(name) {
            return Ok(Some(Owner::Type(Type::Scalar(scalar))));
        }
        let found = self.checker.items.find_any(names, span).ok().flatten();
        let Some(item) = found.filter(|&item| self.checker.items.list[item].syntax.is_type()) else { return Ok(None) };
        let given = written.and_then(generic_arguments);
        if given.is_none() && !self.checker.items.list[item].generic_params().is_empty() {
            return Ok(Some(Owner::Item(item)));
        }
        self.with_holes(|checker, scope| checker.applied_type(item, given, scope, span)).map(Owner::Type).map(Some)
    }

    /// The type before the last name of a path, whose expanded names are `segments`.
    pub fn path_owner(
        &mut self,
        path: &syn::Path,
        segments: &[String],
        span: Span,
    ) -> Result<Option<Owner>, Diagnostic> {
        self.owner(&segments[..segments.len() - 1], path.segments.iter().rev().nth(1), span)
    }

    /// The items of this name in the `impl` blocks of a type.
    pub fn associated_items(&mut self, owner: &Owner, name: &str) -> Result<Vec<usize>, Diagnostic> {
        let mut items = self.checker.items.associated(name)?;
        items.retain(|&item| match owner {
            Owner::Type(ty) => self.is_implemented_for(item, ty),
            Owner::Item(declared) => self.checker.is_in_impl_of(item, &self.checker.items.list[*declared].name),
        });
        Ok(items)
    }

    /// Whether the `impl` block of an item is for this type.
    pub fn is_implemented_for(&mut self, item: usize, ty: &Type) -> bool {
        let Some(block) = self.checker.items.list[item].owner else { return false };
        // The libraries see only their own.
        let file = self.checker.items.list[item].span.file;
        if self.checker.items.is_library(self.scope.file) && !self.checker.items.is_library(file) {
            return false;
        }
        let mut generics = self.fresh_generics(item);
        self.deduce(&block.self_ty, ty, &mut generics);
        let is_known = |name: &syn::ConstParam| generics.known().iter().any(|(known, _)| name.ident == known);
        if !block.generics.const_params().all(is_known) {
            return false;
        }
        let checkpoint = self.infer.checkpoint();
        let scope = self.scope_of(&generics);
        let fits = matches!(scope.generic("Self"), Some(Generic::Type(own)) if self.fits(ty, own))
            && self.apply_bounds(&[&block.generics], &scope, self.checker.items.list[item].span).is_ok();
        self.infer.undo(checkpoint);
        fits
    }

    /// Whether a function can be called with arguments of these types.
    pub fn accepts(&mut self, item: usize, types: &[&Type]) -> bool {
        let Syntax::Function(function) = self.checker.items.list[item].syntax else { return false };
        let mut generics = self.fresh_generics(item);
        for (input, given) in function.inputs().iter().zip(types) {
            input.ty.into_iter().for_each(|declared| self.deduce(declared, given, &mut generics));
        }
        if generics.missing().is_some() {
            return false;
        }
        let checkpoint = self.infer.checkpoint();
        let params = self.call_signature(function, &generics).params;
        let fits = params.len() == types.len()
            && params.iter().zip(types).all(|(param, given)| match &param.ty {
                Type::Mutable(referent) => self.fits(given, referent),
                ty => self.fits(given, ty),
            });
        self.infer.undo(checkpoint);
        fits
    }

    /// Calls one of the `candidates`, which is the first that takes the arguments if there are several.
    pub fn call_one_of(&mut self, candidates: &[usize], mut call: ItemCall) -> Checked {
        if let ([_, _, ..], Syntax::Function(function)) = (candidates, self.checker.items.list[call.item].syntax) {
            let mut types = Vec::new();
            for (argument, input) in call.arguments.iter_mut().zip(function.inputs()) {
                if let Argument::Written(written) = *argument {
                    *argument = Argument::Checked(self.argument(written, input.passing, None)?);
                }
                if let Argument::Checked(given) = argument {
                    types.push(given.ty.clone());
                }
            }
            let types: Vec<&Type> = types.iter().collect();
            call.item = candidates.iter().copied().find(|&item| self.accepts(item, &types)).unwrap_or(call.item);
        }
        self.item_call(call)
    }

    /// `receiver.name(arguments)`, if an `impl` block has such a method. Otherwise it gives the receiver back.
    pub fn declared_method(
        &mut self,
        mut receiver: Typed,
        written: &syn::ExprMethodCall,
        call: WrittenCall,
        hint: Option<Type>,
    ) -> Result<Result<Typed, Typed>, Diagnostic> {
        let mut candidates = self.associated_items(&Owner::Type(receiver.ty.clone()), call.name)?;
        let function = |item: usize| match self.checker.items.list[item].syntax {
            Syntax::Function(function) if function.takes_self() => Some(function),
            _ => None,
        };
        candidates.retain(|&item| function(item).is_some());
        let Some(first) = candidates.first().and_then(|&item| function(item)) else { return Ok(Err(receiver)) };
        if first.inputs()[0].passing == Passing::Mutable {
            receiver = self.mutable(receiver, None, Change::Borrow)?;
        }
        let arguments = [Argument::Checked(receiver)].into_iter().chain(written.args.iter().map(Argument::Written));
        let call = ItemCall {
            item: candidates[0],
            owner: None,
            turbofish: written.turbofish.as_ref(),
            arguments: arguments.collect(),
            hint,
            written: call,
            has_receiver: true,
        };
        self.call_one_of(&candidates, call).map(Ok)
    }

    /// The constant `Type::NAME`.
    pub fn associated_constant(&mut self, item: usize, owner: &Owner, span: Span) -> Checked {
        let mut generics = self.fresh_generics(item);
        let declared = &self.checker.items.list[item];
        let (Syntax::Constant(constant), Some(block)) = (declared.syntax, declared.owner) else {
            unreachable!("the caller found a constant in an `impl` block")
        };
        if let Owner::Type(ty) = owner {
            self.deduce(&block.self_ty, ty, &mut generics);
        }
        if let Some(missing) = generics.missing() {
            let error = Diagnostic::new(span, format!("cannot infer `{missing}` for this constant"));
            return Err(error.help("give it after the name of the type: `Name::<..>::CONSTANT`"));
        }
        let scope = self.scope_of(&generics);
        if let (Owner::Type(ty), Some(Generic::Type(own))) = (owner, scope.generic("Self")) {
            self.fits(ty, own);
        }
        let ty = self.checker.resolve(constant.ty, &scope);
        Ok(Typed { expr: self.call(Target::Generic(item, generics.known()), Vec::new(), span), ty })
    }

    /// The names of the methods that `impl` blocks give a type.
    pub fn method_names(&mut self, ty: &Type) -> Vec<String> {
        let mut items: Vec<usize> = self.checker.items.all_associated().collect();
        items.retain(|&item| self.is_implemented_for(item, ty));
        items.into_iter().map(|item| self.checker.items.list[item].name.clone()).collect()
    }
}

impl<'w> ItemCall<'w> {
    /// A call that is written `path(arguments)`.
    pub fn of_path(
        item: usize,
        path: &'w syn::Path,
        arguments: &'w Arguments,
        written: WrittenCall<'w>,
        hint: Option<Type>,
    ) -> Self {
        let turbofish = path.segments.last().and_then(generic_arguments);
        let arguments = arguments.iter().map(Argument::Written).collect();
        ItemCall { item, owner: None, turbofish, arguments, hint, written, has_receiver: false }
    }
}
