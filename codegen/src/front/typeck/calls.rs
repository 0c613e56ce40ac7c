//! Checking calls of helpers and free functions.

use syn::punctuated::Punctuated;

use super::body::{BindingMode, Body, Typed};
use super::builtins::Builtin;
use super::expr::{Checked, list};
use super::finish::Target;
use super::infer::Family;
use super::items::Syntax;
use super::places::{Borrow, Change};
use super::records::element_of_vec;
use super::types::{Generic, generic_names};
use super::{builtins, counted, vecs};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::{attributes, name_of, refusals, span_of};
use crate::hir::Type;

type Arguments = Punctuated<syn::Expr, syn::Token![,]>;

/// A generic parameter of the function that is being called.
struct GenericParam {
    name: String,
    /// What the call has shown it to be so far.
    value: Option<Generic>,
}

/// A call as it is written, for error messages.
#[derive(Clone, Copy)]
pub struct WrittenCall<'n> {
    /// The name of the function or method.
    pub name: &'n str,
    pub name_span: Span,
    /// The whole call.
    pub span: Span,
}

impl WrittenCall<'_> {
    pub fn check_arity(self, expected: usize, found: usize) -> Result<(), Diagnostic> {
        let title = || format!("`{}` takes {} but is given {found}", self.name, counted(expected, "argument"));
        if expected == found { Ok(()) } else { Err(Diagnostic::new(self.name_span, title())) }
    }
}

impl Body<'_, '_> {
    /// Checks `path(arguments)`: a call of a helper, a tuple struct, a function of a scalar type, or a builtin.
    pub fn function_call(&mut self, written: &syn::ExprCall) -> Checked {
        let syn::Expr::Path(syn::ExprPath { path, qself: None, .. }) = &*written.func else {
            let span = refusals::locate(self.scope.file, &written.func);
            return Err(Diagnostic::new(span, "only a named function can be called").help("a product needs its `*`"));
        };
        let name_span = span_of(self.scope.file, path);
        let segments = self.segments(path);
        let name = segments.last().map_or("", String::as_str);
        let call = WrittenCall { name, name_span, span: name_span.to(self.at(written.paren_token.span.close())) };
        self.checker.validate_attributes(self.scope.file, attributes::of_expression(&written.func));
        if let Some(local) = self.lookup(name).filter(|_| path.get_ident().is_some()) {
            return self.refuse_call_of_local(local, &segments, call);
        }
        if let Some(item) = self.checker.items.find(&segments, name_span)? {
            return match self.checker.items.list[item].syntax {
                Syntax::Function(function) => self.helper_call(item, &function.sig, path, &written.args, call),
                Syntax::Constant(_) => {
                    Err(Diagnostic::new(name_span, format!("`{name}` is a constant, not a function")))
                }
                Syntax::Struct(_) | Syntax::Alias(_) => self.tuple_struct(item, &written.args, call),
            };
        }
        match segments.iter().rev().nth(1).map(String::as_str) {
            Some("mem") if name == "swap" => return self.swap(&written.args, call),
            Some("Vec") => return Err(vecs::constructor(call)),
            _ => {}
        }
        let mut arguments: Vec<Typed> = written.args.iter().map(|argument| self.expr(argument)).collect();
        if let [.., owner, _] = &*segments
            && let Some(owner) = Scalar::named(owner)
            && !arguments.is_empty()
        {
            return self.associated_call(owner, arguments.remove(0), arguments, call);
        }
        // Another crate's `erf` would give other bits under rustc.
        let ours = |module: &String| matches!(&**module, "prelude" | "special" | "crate" | "super" | "self");
        let module = segments.iter().rev().nth(1);
        match builtins::free_function(name) {
            Some(builtin) if module.is_none_or(ours) => self.builtin_call(builtin, path, arguments, call),
            _ => Err(self.unknown_function(&segments, call)),
        }
    }

    fn refuse_call_of_local(&mut self, local: usize, segments: &[String], call: WrittenCall) -> Checked {
        let WrittenCall { name, name_span, .. } = call;
        let hides_a_function = builtins::free_function(name).is_some()
            || matches!(self.checker.items.find(segments, name_span), Ok(Some(_)));
        let ty = &self.locals[local].ty;
        let help = match self.infer.resolve_shallow(ty) {
            _ if hides_a_function => "the variable hides the function, so rename it",
            Type::Array(..) | Type::Slice(_) | Type::Vec(_) => "index it with `[i]`",
            _ => "a product needs its `*`",
        };
        self.refuse(ty, |ty| {
            Diagnostic::new(name_span, format!("`{name}` has type `{ty}`, and cannot be called")).help(help)
        })
    }

    /// A free function of the math library. Its arguments and its result all have one type, `f32` or `f64`.
    fn builtin_call(
        &mut self,
        builtin: Builtin,
        path: &syn::Path,
        arguments: Vec<Typed>,
        call: WrittenCall,
    ) -> Checked {
        call.check_arity(builtin.arity, arguments.len())?;
        let ty = self.infer.fresh(Family::Float);
        let mut generics = [GenericParam { name: String::new(), value: None }];
        self.turbofish(path, &mut generics)?;
        if let Some(Generic::Type(given)) = &generics[0].value
            && !self.infer.unify(&ty, given)
        {
            return Err(Diagnostic::new(call.name_span, format!("`{}` takes `f64` or `f32`", builtin.name)));
        }
        let arguments = arguments.into_iter().map(|argument| self.coerce(argument, &ty)).collect();
        Ok(Typed { expr: self.call(Target::Builtin(builtin.name, ty.clone()), arguments, call.span), ty })
    }

    fn unknown_function(&self, segments: &[String], call: WrittenCall) -> Diagnostic {
        let name = call.name;
        let title = format!("cannot find function `{}` in this scope", segments.join("::"));
        let error = Diagnostic::new(call.name_span, title).label("not found");
        let helpers = self.checker.items.user_names(|syntax| matches!(syntax, Syntax::Function(_)));
        match builtins::spelling(name) {
            Some(spelling) => error.help(format!("write `{spelling}`")),
            None if Scalar::named(name).is_some() => error.help(format!("convert with `x as {name}`")),
            None if matches!(name, "float" | "double") => error.help("convert with `x as f64`"),
            None if name == "len" => error.help("write `x.len()`"),
            None if name == "sum" => error.help("add the terms up in a `for` loop"),
            None => error
                .suggest(name, helpers.chain(builtins::FREE_FUNCTIONS.map(|builtin| builtin.name)))
                .or_help("a helper must be in one of the files that the generator is given"),
        }
    }

    fn tuple_struct(&mut self, item: usize, arguments: &Arguments, call: WrittenCall) -> Checked {
        let ty = self.checker.named_type(item);
        let Some(fields) = ty.fields().filter(|fields| fields.first().is_none_or(|(name, _)| name == "0")) else {
            let error = |ty| Diagnostic::new(call.name_span, format!("`{ty}` is a type, not a function"));
            return self
                .refuse(&ty, |ty| error(ty).help(format!("name the fields: `{} {{ a: .., b: .. }}`", call.name)));
        };
        call.check_arity(fields.len(), arguments.len())?;
        let parts = arguments.iter().zip(&fields).map(|(argument, (_, ty))| self.expect(argument, ty)).collect();
        Ok(Typed::new(list(parts), call.span, ty))
    }

    fn helper_call(
        &mut self,
        item: usize,
        signature: &syn::Signature,
        path: &syn::Path,
        written: &Arguments,
        call: WrittenCall,
    ) -> Checked {
        let defined = self.checker.items.list[item].span;
        call.check_arity(signature.inputs.len(), written.len()).map_err(|error| error.also(defined, "defined here"))?;
        let mut arguments = Vec::new();
        let mut declared = Vec::new();
        for (argument, input) in written.iter().zip(&signature.inputs) {
            let syn::FnArg::Typed(param) = input else { return Ok(Typed::error(call.span)) };
            let updated = matches!(&*param.ty, syn::Type::Reference(reference) if reference.mutability.is_some());
            arguments.push(if updated { self.borrowed(argument)? } else { self.expr(argument) });
            declared.push(&*param.ty);
        }
        let mut borrows = Vec::new();
        for (declared, argument) in declared.iter().zip(&arguments) {
            if let syn::Type::Reference(reference) = declared {
                borrows.push(Borrow { place: &argument.expr, mutable: reference.mutability.is_some() });
            }
        }
        self.refuse_aliases(&borrows);
        let mut generics: Vec<_> = generic_names(signature).map(|name| GenericParam { name, value: None }).collect();
        self.turbofish(path, &mut generics)?;
        for (declared, argument) in declared.into_iter().zip(&arguments) {
            self.deduce(declared, &argument.ty, &mut generics);
        }
        let mut bound = Vec::new();
        let constants: Vec<String> = signature.generics.const_params().map(|param| name_of(&param.ident)).collect();
        for GenericParam { name, value } in generics {
            match value {
                Some(ref generic) if constants.contains(&name) != matches!(generic, Generic::Integer(_)) => {
                    let kind = if constants.contains(&name) { "an integer constant" } else { "a type" };
                    return Err(Diagnostic::new(call.name_span, format!("`{name}` must be {kind}")));
                }
                Some(Generic::Type(ty)) => bound.push((name, Generic::Type(self.infer.resolve_fully(&ty)))),
                Some(generic) => bound.push((name, generic)),
                None if arguments.iter().any(|argument| argument.ty == Type::Error) => {
                    return Ok(Typed::error(call.span));
                }
                None => {
                    let error = Diagnostic::new(call.name_span, format!("cannot infer `{name}` for this call"));
                    return Err(error.help(format!("give it: `{}::<..>(..)`", call.name)));
                }
            }
        }
        let Some(function) = self.checker.instance(item, bound) else {
            return Ok(Typed::error(call.span));
        };
        let instance = self.checker.instances[function].clone();
        let arguments = arguments.into_iter().zip(&instance.params).map(|(given, param)| self.coerce(given, &param.ty));
        let arguments = arguments.collect();
        Ok(Typed { expr: self.call(Target::Function(function), arguments, call.span), ty: instance.result })
    }

    /// The argument of a `&mut` parameter.
    pub(super) fn borrowed(&mut self, written: &syn::Expr) -> Checked {
        if let syn::Expr::Reference(reference) = written
            && reference.mutability.is_some()
        {
            return self.place(&reference.expr, Change::Borrow);
        }
        let mode = self.binding_mode(written);
        if mode == BindingMode::RefMut {
            return self.place(written, Change::Borrow);
        }
        let Typed { expr, ty } = self.expr(written);
        let shared = if mode == BindingMode::Ref { "&" } else { "" };
        self.refuse(&ty, |ty| {
            Diagnostic::new(expr.span, "mismatched types")
                .label(format!("expected `&mut {ty}`, found `{shared}{ty}`"))
                .help("the helper changes it, so pass it with `&mut`")
        })
    }

    /// Takes generic arguments from `name::<..>`.
    fn turbofish(&mut self, path: &syn::Path, generics: &mut [GenericParam]) -> Result<(), Diagnostic> {
        let Some(syn::PathArguments::AngleBracketed(given)) = path.segments.last().map(|last| &last.arguments) else {
            return Ok(());
        };
        if given.args.len() != generics.len() {
            let title = format!("this function takes {}", counted(generics.len(), "generic argument"));
            return Err(Diagnostic::new(span_of(self.scope.file, given), title));
        }
        for (argument, param) in given.args.iter().zip(generics) {
            param.value = match argument {
                syn::GenericArgument::Type(syn::Type::Infer(_)) => None,
                // A constant's name parses as a type.
                syn::GenericArgument::Type(ty @ syn::Type::Path(name)) if name.qself.is_none() => {
                    match self.checker.integer(&syn::parse_quote!(#name), &self.scope) {
                        Ok(value) => Some(Generic::Integer(value)),
                        Err(_) => Some(Generic::Type(self.checker.resolve(ty, &self.scope))),
                    }
                }
                syn::GenericArgument::Type(ty) => Some(Generic::Type(self.checker.resolve(ty, &self.scope))),
                syn::GenericArgument::Const(value) => Some(Generic::Integer(self.checker.integer(value, &self.scope)?)),
                _ => None,
            };
        }
        Ok(())
    }

    /// Infers generic arguments by matching a parameter's `declared` type with the type that it is `given`.
    fn deduce(&mut self, declared: &syn::Type, given: &Type, generics: &mut [GenericParam]) {
        let position = |path: &syn::Path| generics.iter().position(|param| path.is_ident(&param.name));
        match (declared, self.infer.resolve_shallow(given)) {
            (_, Type::Error | Type::Never) => {}
            (syn::Type::Reference(reference), _) => self.deduce(&reference.elem, given, generics),
            (_, Type::Records(given) | Type::Vec(given)) if element_of_vec(declared).is_some() => {
                element_of_vec(declared).into_iter().for_each(|record| self.deduce(record, &given, generics));
            }
            (syn::Type::Path(path), _) => match position(&path.path).map(|found| &mut generics[found].value) {
                Some(Some(Generic::Type(earlier))) => drop(self.infer.unify(earlier, given)),
                Some(value @ None) => *value = Some(Generic::Type(given.clone())),
                _ => {}
            },
            (syn::Type::Slice(slice), Type::Slice(element) | Type::Vec(element) | Type::Array(element, _)) => {
                self.deduce(&slice.elem, &element, generics);
            }
            (syn::Type::Array(array), Type::Array(element, length)) => {
                if let syn::Expr::Path(name) = &array.len
                    && let Some(found) = position(&name.path)
                {
                    generics[found].value.get_or_insert(Generic::Integer(length as i128));
                }
                self.deduce(&array.elem, &element, generics);
            }
            (syn::Type::Tuple(tuple), Type::Tuple(types)) => {
                tuple.elems.iter().zip(&*types).for_each(|(declared, given)| self.deduce(declared, given, generics));
            }
            _ => {}
        }
    }
}
