//! Checking calls of helpers and free functions.

use syn::punctuated::Punctuated;

use super::body::{Body, Holds, Target, Typed};
use super::expr::{Checked, list};
use super::infer::Family;
use super::items::Syntax;
use super::places::Change;
use super::records::record_of;
use super::types::{Generic, generic_names};
use super::{builtins, counted};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::{attributes, name_of, refusals, span_of};
use crate::hir::{Expr, Type};

type Arguments = Punctuated<syn::Expr, syn::Token![,]>;

/// Where a call is written: its name, and the whole of it.
#[derive(Clone, Copy)]
pub struct Site<'n> {
    pub name: &'n str,
    pub head: Span,
    pub span: Span,
}

impl Site<'_> {
    pub fn arity(self, expected: usize, found: usize) -> Result<(), Diagnostic> {
        let title = || format!("`{}` takes {} but is given {found}", self.name, counted(expected, "argument"));
        if expected == found { Ok(()) } else { Err(Diagnostic::new(self.head, title())) }
    }
}

impl Body<'_, '_> {
    pub fn free_call(&mut self, call: &syn::ExprCall) -> Checked {
        let syn::Expr::Path(syn::ExprPath { path, qself: None, .. }) = &*call.func else {
            let error =
                Diagnostic::new(refusals::locate(self.scope.file, &call.func), "only a named function can be called");
            return Err(error.help("a product needs its `*`"));
        };
        let (head, segments) = (span_of(self.scope.file, path), self.segments(path));
        let name = segments.last().map_or("", String::as_str);
        let site = Site { name, head, span: head.to(self.at(call.paren_token.span.close())) };
        self.checker.vet(self.scope.file, attributes::of_expression(&call.func));
        if let Some(local) = self.lookup(name).filter(|_| path.get_ident().is_some()) {
            let error = |ty| Diagnostic::new(head, format!("`{name}` has type `{ty}`, and cannot be called"));
            let (ty, shadows) = (&self.locals[local].ty, builtins::free_function(name).is_some());
            let help = match self.infer.known(ty) {
                _ if shadows || matches!(self.checker.items.find(&segments, head), Ok(Some(_))) => {
                    "the variable hides the function, so rename it"
                }
                Type::Array(..) | Type::Slice(_) => "index it with `[i]`",
                _ => "a product needs its `*`",
            };
            return self.refuse(ty, |ty| error(ty).help(help));
        }
        if let Some(item) = self.checker.items.find(&segments, head)? {
            return match self.checker.items.list[item].syntax {
                Syntax::Function(function) => self.helper_call(item, &function.sig, path, &call.args, site),
                Syntax::Constant(_) => Err(Diagnostic::new(head, format!("`{name}` is a constant, not a function"))),
                Syntax::Struct(_) | Syntax::Alias(_) => self.tuple_struct(item, &call.args, site),
            };
        }
        let mut arguments: Vec<Typed> = call.args.iter().map(|argument| self.expr(argument)).collect();
        if let [.., owner, _] = &*segments
            && let Some(owner) = Scalar::named(owner)
            && !arguments.is_empty()
        {
            return self.associated_call(owner, arguments.remove(0), arguments, site);
        }
        // Another crate's `erf` would give other bits under rustc.
        let ours = |module: &String| matches!(&**module, "prelude" | "special" | "crate" | "super" | "self");
        let module = segments.iter().rev().nth(1);
        if let Some((name, count)) = builtins::free_function(name).filter(|_| module.is_none_or(ours)) {
            site.arity(count, arguments.len())?;
            let (ty, mut generics) = (self.infer.fresh(Family::Float), [(String::new(), None)]);
            self.turbofish(path, &mut generics)?;
            if let [(_, Some(Generic::Type(given)))] = &generics
                && !self.infer.unify(&ty, given)
            {
                return Err(Diagnostic::new(head, format!("`{name}` takes `f64` or `f32`")));
            }
            let arguments = arguments.into_iter().map(|argument| self.coerce(argument, &ty)).collect();
            return Ok((self.call(Target::Builtin(name, ty.clone()), arguments, site.span), ty));
        }
        let error = Diagnostic::new(head, format!("cannot find function `{}` in this scope", segments.join("::")))
            .label("not found");
        let helpers = self.checker.items.user_names(|syntax| matches!(syntax, Syntax::Function(_)));
        Err(match builtins::spelling(name) {
            Some(spelling) => error.help(format!("write `{spelling}`")),
            None if Scalar::named(name).is_some() => error.help(format!("convert with `x as {name}`")),
            None if matches!(name, "float" | "double") => error.help("convert with `x as f64`"),
            None if name == "len" => error.help("write `x.len()`"),
            None if name == "sum" => error.help("add the terms up in a `for` loop"),
            None => error
                .suggest(name, helpers.chain(builtins::FREE_FUNCTIONS.map(|(name, _)| name)))
                .or_help("a helper must be in one of the files that the generator is given"),
        })
    }

    fn tuple_struct(&mut self, item: usize, arguments: &Arguments, site: Site) -> Checked {
        let ty = self.checker.named_type(item);
        let Some(fields) = ty.fields().filter(|fields| fields.first().is_none_or(|(name, _)| name == "0")) else {
            let error = |ty| Diagnostic::new(site.head, format!("`{ty}` is a type, not a function"));
            return self
                .refuse(&ty, |ty| error(ty).help(format!("name the fields: `{} {{ a: .., b: .. }}`", site.name)));
        };
        site.arity(fields.len(), arguments.len())?;
        let parts = arguments.iter().zip(&fields).map(|(argument, (_, ty))| self.expect(argument, ty)).collect();
        Ok((Expr { kind: list(parts), span: site.span }, ty))
    }

    fn helper_call(
        &mut self,
        item: usize,
        signature: &syn::Signature,
        path: &syn::Path,
        written: &Arguments,
        site: Site,
    ) -> Checked {
        let defined = self.checker.items.list[item].span;
        site.arity(signature.inputs.len(), written.len()).map_err(|error| error.also(defined, "defined here"))?;
        let mut arguments = Vec::new();
        let mut declared = Vec::new();
        for (argument, input) in written.iter().zip(&signature.inputs) {
            let syn::FnArg::Typed(param) = input else { return Ok((Expr::unit(site.span), Type::Error)) };
            let updated = matches!(&*param.ty, syn::Type::Reference(reference) if reference.mutability.is_some());
            arguments.push(if updated { self.borrowed(argument)? } else { self.expr(argument) });
            declared.push(&*param.ty);
        }
        let references = declared.iter().zip(&arguments).filter_map(|(ty, (argument, _))| match ty {
            syn::Type::Reference(ty) if ty.mutability.is_some() => Some((argument, Holds::Unique)),
            syn::Type::Reference(_) => Some((argument, Holds::Shared)),
            _ => None,
        });
        self.refuse_aliases(&references.collect::<Vec<_>>());
        let mut generics: Vec<(String, Option<Generic>)> = generic_names(signature).map(|name| (name, None)).collect();
        self.turbofish(path, &mut generics)?;
        for (declared, (_, ty)) in declared.into_iter().zip(&arguments) {
            self.deduce(declared, ty, &mut generics);
        }
        let mut bound = Vec::new();
        let constants: Vec<String> = signature.generics.const_params().map(|param| name_of(&param.ident)).collect();
        for (name, generic) in generics {
            match generic {
                Some(ref generic) if constants.contains(&name) != matches!(generic, Generic::Integer(_)) => {
                    let kind = if constants.contains(&name) { "an integer constant" } else { "a type" };
                    return Err(Diagnostic::new(site.head, format!("`{name}` must be {kind}")));
                }
                Some(Generic::Type(ty)) => bound.push((name, Generic::Type(self.infer.settle(&ty)))),
                Some(generic) => bound.push((name, generic)),
                None if arguments.iter().any(|(_, ty)| *ty == Type::Error) => {
                    return Ok((Expr::unit(site.span), Type::Error));
                }
                None => {
                    let error = Diagnostic::new(site.head, format!("cannot infer `{name}` for this call"));
                    return Err(error.help(format!("give it: `{}::<..>(..)`", site.name)));
                }
            }
        }
        let Some(function) = self.checker.instance(item, bound) else {
            return Ok((Expr::unit(site.span), Type::Error));
        };
        let instance = self.checker.instances[function].clone();
        let arguments = arguments.into_iter().zip(&instance.params).map(|(given, (ty, _))| self.coerce(given, ty));
        let arguments = arguments.collect();
        Ok((self.call(Target::Function(function), arguments, site.span), instance.result))
    }

    /// The argument of a `&mut` parameter.
    fn borrowed(&mut self, written: &syn::Expr) -> Checked {
        if let syn::Expr::Reference(reference) = written
            && reference.mutability.is_some()
        {
            return self.place(&reference.expr, Change::Borrow);
        }
        let holds = self.holds(written);
        if holds == Holds::Unique {
            return self.place(written, Change::Borrow);
        }
        let (expr, ty) = self.expr(written);
        let shared = if holds == Holds::Shared { "&" } else { "" };
        self.refuse(&ty, |ty| {
            Diagnostic::new(expr.span, "mismatched types")
                .label(format!("expected `&mut {ty}`, found `{shared}{ty}`"))
                .help("the helper changes it, so pass it with `&mut`")
        })
    }

    /// Takes generic arguments from `name::<..>`.
    fn turbofish(&mut self, path: &syn::Path, generics: &mut [(String, Option<Generic>)]) -> Result<(), Diagnostic> {
        let Some(syn::PathArguments::AngleBracketed(given)) = path.segments.last().map(|last| &last.arguments) else {
            return Ok(());
        };
        if given.args.len() != generics.len() {
            let title = format!("this function takes {}", counted(generics.len(), "generic argument"));
            return Err(Diagnostic::new(span_of(self.scope.file, given), title));
        }
        for (argument, (_, slot)) in given.args.iter().zip(generics) {
            *slot = match argument {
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

    /// Takes generic arguments from the type of an argument.
    fn deduce(&mut self, declared: &syn::Type, given: &Type, generics: &mut [(String, Option<Generic>)]) {
        let position = |path: &syn::Path| generics.iter().position(|(name, _)| path.is_ident(name));
        match (declared, self.infer.known(given)) {
            (_, Type::Error | Type::Never) => {}
            (syn::Type::Reference(reference), _) => self.deduce(&reference.elem, given, generics),
            (_, Type::Records(given)) if record_of(declared).is_some() => {
                record_of(declared).into_iter().for_each(|record| self.deduce(record, &given, generics));
            }
            (syn::Type::Path(path), _) => match position(&path.path).map(|found| &mut generics[found].1) {
                Some(Some(Generic::Type(earlier))) => drop(self.infer.unify(earlier, given)),
                Some(slot @ None) => *slot = Some(Generic::Type(given.clone())),
                _ => {}
            },
            (syn::Type::Slice(slice), Type::Slice(element) | Type::Array(element, _)) => {
                self.deduce(&slice.elem, &element, generics);
            }
            (syn::Type::Array(array), Type::Array(element, length)) => {
                if let syn::Expr::Path(name) = &array.len
                    && let Some(found) = position(&name.path)
                {
                    generics[found].1.get_or_insert(Generic::Integer(length as i128));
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
