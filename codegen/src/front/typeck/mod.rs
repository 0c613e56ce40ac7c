//! Name resolution and type checking: syn's functions in, those of `hir.rs` out.

mod body;
mod builtins;
mod calls;
mod constants;
mod control;
mod expr;
mod imports;
mod infer;
pub mod items;
mod methods;
mod mismatch;
mod operators;
mod paths;
mod patterns;
mod places;
mod records;
pub mod types;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::{self, Diagnostic, Source, Span};
use crate::base::limits;
use crate::front::syntax::attributes;
use crate::hir::{Function, Role, Type};
use items::{Items, Syntax};
use types::{Generic, Scope};

/// What is shared while the functions are checked one at a time.
pub struct Checker<'a> {
    sources: &'a [Source],
    pub items: Items<'a>,
    pub errors: Vec<Diagnostic>,
    /// The signatures of all functions met so far; the position is the function's number.
    pub instances: Vec<Instance>,
    numbers: FxHashMap<(usize, Scope), usize>,
    /// The meaning of each struct or alias, `None` while it is being worked out.
    types: FxHashMap<usize, Option<Type>>,
    /// Likewise for constants used as lengths.
    integers: FxHashMap<usize, Option<i128>>,
    /// How deep the resolution of a type or length is.
    depth: usize,
}

#[derive(Clone)]
pub struct Instance {
    item: usize,
    scope: Scope,
    /// Each parameter's type, and whether it is `&mut`.
    pub params: Vec<(Type, bool)>,
    pub result: Type,
}

impl<'a> Checker<'a> {
    pub fn new(sources: &'a [Source], items: Items<'a>, errors: Vec<Diagnostic>) -> Self {
        Checker {
            sources,
            items,
            errors,
            instances: Vec::new(),
            numbers: FxHashMap::default(),
            types: FxHashMap::default(),
            integers: FxHashMap::default(),
            depth: 0,
        }
    }

    /// Checks the body of every queued function, and of every function that those use. Returns them by number.
    pub fn check_bodies(mut self) -> Result<Vec<Function>, Vec<Diagnostic>> {
        let mut functions = Vec::new();
        let mut calls = Vec::new();
        // Checking a body may queue more instances.
        while functions.len() < self.instances.len() {
            let (function, called) = body::check(&mut self, functions.len());
            functions.push(function);
            calls.push(called);
        }
        self.errors.extend(recursion(&functions, &calls));
        if self.errors.is_empty() { Ok(functions) } else { Err(self.errors) }
    }

    /// Whether no further error would be shown. Finding a suggestion for each would take quadratic time.
    pub fn has_enough_errors(&self) -> bool {
        self.errors.len() > diagnostic::SHOWN
    }

    /// Reports attributes that are not on an item.
    fn vet(&mut self, file: usize, written: &[syn::Attribute]) {
        self.errors.extend(written.iter().filter_map(|attribute| attributes::vet(file, attribute, false).err()));
    }

    /// The number of a function or constant with its generic parameters bound, queued for checking if it is new.
    pub fn instance(&mut self, item: usize, generics: Vec<(String, Generic)>) -> Option<usize> {
        let (syntax, span) = (self.items.list[item].syntax, self.items.list[item].span);
        let key = (item, Scope { file: span.file, generics });
        if let Some(&number) = self.numbers.get(&key) {
            return Some(number);
        }
        let scope = key.1.clone();
        if !scope.generics.is_empty() && self.instances.len() > self.items.list.len() + limits::INSTANCES {
            let title = format!("generic functions have more instances than the limit of {}", limits::INSTANCES);
            self.errors.push(Diagnostic::new(span, title));
            return None;
        }
        let (params, result) = match syntax {
            Syntax::Function(function) => self.signature(&function.sig, &scope),
            Syntax::Constant(constant) => (Vec::new(), self.resolve(&constant.ty, &scope)),
            Syntax::Struct(_) | Syntax::Alias(_) => return None,
        };
        self.numbers.insert(key, self.instances.len());
        self.instances.push(Instance { item, scope, params, result });
        Some(self.instances.len() - 1)
    }

    fn signature(&mut self, signature: &syn::Signature, scope: &Scope) -> (Vec<(Type, bool)>, Type) {
        let at = |token| Span::new(scope.file, token);
        if signature.asyncness.is_some() || signature.abi.is_some() || !matches!(signature.safety, syn::Safety::Default)
        {
            let title = "a declaration cannot be `async`, `unsafe` or `extern`";
            self.errors.push(Diagnostic::new(at(signature.ident.span()), title));
        }
        let mut params = Vec::new();
        for input in &signature.inputs {
            params.push(match input {
                syn::FnArg::Typed(param) => match &*param.ty {
                    syn::Type::Reference(reference) if reference.mutability.is_some() => {
                        (self.resolve_borrowed(&reference.elem, scope), true)
                    }
                    ty => (self.resolve(ty, scope), false),
                },
                syn::FnArg::Receiver(receiver) => {
                    let error = Diagnostic::new(at(receiver.self_token.span), "a declaration cannot take `self`");
                    self.errors.push(error.help("give the parameter a name and a type"));
                    (Type::Error, false)
                }
            });
        }
        let result = match &signature.output {
            syn::ReturnType::Default => Type::unit(),
            syn::ReturnType::Type(_, ty) => self.resolve(ty, scope),
        };
        (params, result)
    }
}

/// An error for each call that closes a cycle. Calls made by derivative rules do not count.
fn recursion(functions: &[Function], calls: &[Vec<(usize, Span)>]) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let (mut visited, mut open) = (vec![false; functions.len()], vec![false; functions.len()]);
    for root in 0..functions.len() {
        let mut path = if visited[root] { Vec::new() } else { vec![(root, 0)] };
        while let Some((caller, next)) = path.pop() {
            visited[caller] = true;
            let call = calls[caller].get(next);
            open[caller] = call.is_some();
            let Some(&(callee, span)) = call else { continue };
            path.push((caller, next + 1));
            if open[callee] {
                let (name, caller) = (&functions[callee].name, &functions[caller].name);
                let error = Diagnostic::new(span, format!("`{name}` is recursive"))
                    .label(format!("`{caller}` uses `{name}` here"))
                    .also(functions[callee].span, "while this is being computed");
                errors.push(match functions[callee].role {
                    Role::Constant => error,
                    _ => error.help("recursion is not supported: write a `for` loop"),
                });
            } else if !visited[callee] {
                path.push((callee, 0));
            }
        }
    }
    errors
}

/// `1 argument`, `2 arguments`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
