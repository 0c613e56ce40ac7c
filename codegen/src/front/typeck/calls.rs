//! Finding what `name(arguments)` calls.

use syn::punctuated::Punctuated;

use super::associated::Owner;
use super::body::{Body, Typed};
use super::builtins::Builtin;
use super::expr::Checked;
use super::finish::Target;
use super::infer::Family;
use super::item_calls::{Argument, ItemCall};
use super::items::Syntax;
use super::types::generic_arguments;
use super::{builtins, counted, vecs};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::{attributes, refusals, span_of};
use crate::hir::{Generic, Kind, Type};

pub type Arguments = Punctuated<syn::Expr, syn::Token![,]>;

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
    /// Checks a call of a closure, a helper, a constructor, a function of a type, or a builtin.
    pub fn function_call(&mut self, written: &syn::ExprCall, hint: Option<Type>) -> Checked {
        let end = self.at(written.paren_token.span.close());
        let syn::Expr::Path(syn::ExprPath { path, qself: None, .. }) = &*written.func else {
            return self.call_of_value(written, end);
        };
        let name_span = span_of(self.scope.file, path);
        let segments = self.segments(path);
        let name = segments.last().map_or("", String::as_str);
        let call = WrittenCall { name, name_span, span: name_span.to(end) };
        self.checker.validate_attributes(self.scope.file, attributes::of_expression(&written.func));
        if let Some(local) = self.lookup(name).filter(|_| path.get_ident().is_some()) {
            let Type::Function(signature) = self.infer.resolve_shallow(&self.locals[local].ty) else {
                return self.refuse_call_of_local(local, &segments, call);
            };
            let closure = self.expr(&written.func).expr;
            return self.apply(closure, &signature, &written.args, call);
        }
        if let Some(constructor) = self.constructor(path, &segments, name_span)? {
            return self.constructor_call(constructor, &written.args, call, hint);
        }
        let by_hint = hint.clone().filter(|_| segments.ends_with(&["Default".into(), "default".into()]));
        if let Some(owner) = self.path_owner(path, &segments, name_span)?.or(by_hint.map(Owner::Type)) {
            return self.function_of_type(owner, path, &written.args, call, hint);
        }
        if let Some(item) = self.free_function(&segments, name_span)? {
            let call = self.array_form(ItemCall::of_path(item, path, &written.args, call, hint))?;
            return self.item_call(call);
        }
        match segments.iter().rev().nth(1).map(String::as_str) {
            Some("mem") if name == "swap" => return self.swap(&written.args, call),
            Some("Vec") => return Err(vecs::constructor(call)),
            _ => {}
        }
        match builtins::free_function(name) {
            Some(builtin) if may_be_builtin(&segments) => self.builtin_call(builtin, path, &written.args, call),
            _ => Err(self.unknown_function(&segments, call)),
        }
    }

    /// The item that an expanded path names: the user's, the standard library's, or a generic builtin.
    pub fn free_function(&mut self, segments: &[String], span: Span) -> Result<Option<usize>, Diagnostic> {
        match (self.checker.items.find_any(segments, span)?, segments.last()) {
            (None, Some(name)) if builtins::GENERIC_FUNCTIONS.contains(&&**name) && may_be_builtin(segments) => {
                self.checker.items.builtin(name)
            }
            (found, _) => Ok(found),
        }
    }

    /// Makes a call of a generic builtin one of its form for arrays, if it has one and its last argument is an array.
    fn array_form<'w>(&mut self, mut call: ItemCall<'w>) -> Result<ItemCall<'w>, Diagnostic> {
        let item = &self.checker.items.list[call.item];
        if !self.checker.items.is_solver(item.span.file) || self.checker.items.is_library(self.scope.file) {
            return Ok(call);
        }
        let name = format!("{}_of_array", item.name);
        let (Some(of_array), [_, last]) = (self.checker.items.builtin(&name)?, &mut call.arguments[..]) else {
            return Ok(call);
        };
        let Argument::Written(written) = *last else { return Ok(call) };
        let point = self.expr(written);
        if let Type::Array(_, length) = self.infer.resolve_shallow(&point.ty) {
            if length == 0 {
                return Err(Diagnostic::new(
                    point.expr.span,
                    format!("`{}` needs at least one number", call.written.name),
                ));
            }
            call.item = of_array;
        } else if matches!(
            self.infer.resolve_shallow(&point.ty),
            Type::Vec(_) | Type::Slice(_) | Type::Tuple(_) | Type::Struct(_)
        ) {
            let title = format!("`{}` takes a float or an array of floats", call.written.name);
            return Err(Diagnostic::new(point.expr.span, title).help("pass `[f64; N]`, with a constant N"));
        }
        *last = Argument::Checked(point);
        Ok(call)
    }

    /// `(expression)(arguments)`.
    fn call_of_value(&mut self, written: &syn::ExprCall, end: Span) -> Checked {
        let Typed { expr: closure, ty } = self.expr(&written.func);
        let Type::Function(signature) = self.infer.resolve_shallow(&ty) else {
            let span = refusals::locate(self.scope.file, &written.func);
            return self.refuse(&ty, |ty| {
                Diagnostic::new(span, format!("a value of type `{ty}` cannot be called"))
                    .help("a product needs its `*`")
            });
        };
        let name = self.text(closure.span);
        let call = WrittenCall { name: &name, name_span: closure.span, span: closure.span.to(end) };
        self.apply(closure, &signature, &written.args, call)
    }

    /// `Type::name(arguments)`.
    fn function_of_type(
        &mut self,
        owner: Owner,
        path: &syn::Path,
        written: &Arguments,
        call: WrittenCall,
        hint: Option<Type>,
    ) -> Checked {
        let scalar = if let Owner::Type(Type::Scalar(scalar)) = owner { Some(scalar) } else { None };
        let is_builtin = scalar.is_some_and(|scalar| builtins::is_function_of(scalar, call.name));
        let candidates = if is_builtin { Vec::new() } else { self.associated_items(&owner, call.name)? };
        let ty = if let Owner::Type(ty) = &owner { Some(ty.clone()) } else { None };
        if let Some(&first) = candidates.first() {
            let call = ItemCall { owner: ty, ..ItemCall::of_path(first, path, written, call, hint) };
            return self.call_one_of(&candidates, call);
        }
        if let Some(ty) = ty.filter(|ty| call.name == "default" && written.is_empty() && self.is_zero_by_default(ty)) {
            return Ok(Typed::new(Kind::Zero(self.type_number(&ty)), call.span, ty));
        }
        if let (Some(scalar), false) = (scalar, written.is_empty()) {
            let mut arguments: Vec<Typed> = written.iter().map(|argument| self.value(argument)).collect();
            return self.associated_call(scalar, arguments.remove(0), arguments, call);
        }
        self.no_associated_item(&owner, call.name, call.name_span)
    }

    /// Whether `#[derive(Default)]` would fill a type with zeros and `None`s.
    fn is_zero_by_default(&mut self, ty: &Type) -> bool {
        let ty = self.infer.resolve_shallow(ty);
        let has_its_own =
            self.associated_items(&Owner::Type(ty.clone()), "default").is_ok_and(|found| !found.is_empty());
        match (&ty, ty.fields()) {
            _ if has_its_own => false,
            _ if ty.is_enum() => self.checker.inside_option(&ty).is_some(),
            (Type::Array(element, _), _) => self.is_zero_by_default(element),
            (_, Some(fields)) => fields.iter().all(|(_, field)| self.is_zero_by_default(field)),
            _ => self.infer.scalar(&ty).is_some(),
        }
    }

    pub fn no_associated_item(&mut self, owner: &Owner, name: &str, span: Span) -> Checked {
        let (described, mut names) = match owner {
            Owner::Type(Type::Error) => return Ok(Typed::error(span)),
            Owner::Type(ty) => (self.infer.describe(ty), self.method_names(ty)),
            Owner::Item(item) => (self.checker.items.list[*item].name.clone(), Vec::new()),
        };
        if let Owner::Type(Type::Struct(declared)) = owner {
            names.extend(declared.variants.iter().map(|variant| variant.name.clone()));
        }
        let error = Diagnostic::new(span, format!("`{described}` has no `{name}`"));
        Err(if name == "default" { error.help("write the value out") } else { error.suggest(name, names) })
    }

    fn refuse_call_of_local(&mut self, local: usize, segments: &[String], call: WrittenCall) -> Checked {
        let WrittenCall { name, name_span, .. } = call;
        let hides_a_function =
            builtins::is_free_function(name) || matches!(self.checker.items.find(segments, name_span), Ok(Some(_)));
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
    fn builtin_call(&mut self, builtin: Builtin, path: &syn::Path, written: &Arguments, call: WrittenCall) -> Checked {
        call.check_arity(builtin.arity, written.len())?;
        let ty = self.infer.fresh(Family::Float);
        if let Some(given) = path.segments.last().and_then(generic_arguments) {
            let given =
                given.args.iter().map(|given| self.with_holes(|checker, scope| checker.generic(given, false, scope)));
            let given = given.collect::<Result<Vec<_>, _>>()?;
            if !matches!(&*given, [Generic::Type(given)] if self.infer.unify(&ty, given)) {
                return Err(Diagnostic::new(call.name_span, format!("`{}` takes `f64` or `f32`", builtin.name)));
            }
        }
        let arguments = written.iter().map(|argument| self.expect(argument, &ty)).collect();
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
            None if segments.iter().any(|name| matches!(&**name, "Box" | "String" | "Rc" | "HashMap")) => {
                error.help("declarations have no heap, except for `vec![x; n]`")
            }
            None if name == "len" => error.help("write `x.len()`"),
            None if name == "sum" => error.help("write `x.iter().sum::<f64>()`"),
            None => error
                .suggest(name, helpers.chain(builtins::misspelled(name).map(|builtin| builtin.name)))
                .or_help("a helper must be in one of the files that the generator is given"),
        }
    }
}

/// Whether a path can lead to a free function of the math library. Another crate's `erf` would give other bits under
/// rustc.
pub fn may_be_builtin(segments: &[String]) -> bool {
    let is_ours = |module: &String| matches!(&**module, "prelude" | "special" | "crate" | "super" | "self");
    segments.iter().rev().nth(1).is_none_or(is_ours)
}
