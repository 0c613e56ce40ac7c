//! Name resolution and type checking: syn's functions in, those of `hir.rs` out.
//!
//! The unit of work is an *instance*: a function or constant with its generic parameters bound. [`Checker`] keeps the
//! queue of instances, and `body::Body` checks one of them. Each other file adds methods to these two for one kind of
//! syntax. After an error, checking goes on with `Type::Error`, which agrees with every type, so that one run reports
//! all the mistakes and each only once.

mod associated;
mod body;
mod builtins;
mod calls;
mod closures;
mod constants;
mod constructors;
mod control;
mod coverage;
mod declared_types;
mod expr;
mod finish;
mod generics;
mod imports;
mod infer;
mod intrinsics;
mod item_calls;
pub mod items;
mod loops;
mod macros;
mod matches;
mod methods;
mod mismatch;
mod operators;
mod overloads;
mod paths;
mod patterns;
mod places;
mod ranges;
mod records;
mod types;
mod vecs;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::diagnostic::{self, Diagnostic, Source, Span};
use crate::base::limits;
use crate::front::syntax::{attributes, name_of};
use crate::hir::{Function, Generic, Role, Type};
use items::{FunctionSyntax, Input, Items, Passing, Syntax};
use types::Scope;

/// What is shared while the functions are checked one at a time.
pub struct Checker<'a> {
    sources: &'a [Source],
    pub items: Items<'a>,
    pub errors: Vec<Diagnostic>,
    /// The signatures of all functions met so far; the position is the function's number.
    pub instances: Vec<Instance>,
    /// The number of each instance, by its item and its generic arguments.
    numbers: FxHashMap<(usize, Scope), usize>,
    /// The type that each struct, enum or alias declares, by its item and its generic arguments.
    types: FxHashMap<(usize, Vec<Generic>), Type>,
    /// The items of those that are being resolved, which shows up a cycle.
    resolving: FxHashSet<usize>,
    /// While a type inside a function is resolved, the type variable that the next `_` stands for.
    next_hole: Option<usize>,
    /// The value of each constant that is used as a length or a pattern, by item. It is `None` while being computed.
    integers: FxHashMap<usize, Option<i128>>,
    /// How deep the resolution of a type or length is.
    depth: usize,
}

/// The signature of a function or constant, with its generic parameters bound.
#[derive(Clone)]
pub struct Instance {
    /// A position in [`Items::list`].
    item: usize,
    scope: Scope,
    pub params: Vec<ParamType>,
    pub result: Type,
    /// For a function of the standard library, the first call outside it that led here. Its errors are shown there.
    used_at: Option<Span>,
}

#[derive(Clone)]
pub struct ParamType {
    pub ty: Type,
    /// Whether the parameter is `&mut`.
    pub updated: bool,
}

/// A call of the function with this number, or a use of the constant.
#[derive(Clone, Copy)]
struct CallEdge {
    callee: usize,
    span: Span,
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
            resolving: FxHashSet::default(),
            next_hole: None,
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
            let errors = self.errors.len();
            let checked = body::check(&mut self, functions.len());
            if let Some(call) = self.instances[functions.len()].used_at {
                self.move_errors(errors, checked.function.span.file, call);
            }
            functions.push(checked.function);
            calls.push(checked.calls);
        }
        self.errors.extend(recursion(&functions, &calls));
        if self.errors.is_empty() { Ok(functions) } else { Err(self.errors) }
    }

    /// Makes the errors from position `first` on that are in `file` point at `span`.
    fn move_errors(&mut self, first: usize, file: usize, span: Span) {
        let moved = self.errors.split_off(first);
        self.errors.extend(moved.into_iter().map(|error| error.moved_out_of(file, span)));
    }

    /// Whether no further error would be shown. Finding a suggestion for each would take quadratic time.
    pub fn has_enough_errors(&self) -> bool {
        self.errors.len() > diagnostic::SHOWN
    }

    /// Reports the attributes that are not allowed on a statement, an expression, a parameter or a field.
    fn validate_attributes(&mut self, file: usize, written: &[syn::Attribute]) {
        self.errors.extend(written.iter().filter_map(|attribute| attributes::validate(file, attribute, false).err()));
    }

    /// The number of a function or constant with its generic parameters bound, queued for checking if it is new.
    pub fn instance(&mut self, item: usize, generics: Vec<(String, Generic)>) -> Option<usize> {
        let syntax = self.items.list[item].syntax;
        let span = self.items.list[item].span;
        let scope = Scope { file: span.file, generics };
        let key = (item, scope.clone());
        if let Some(&number) = self.numbers.get(&key) {
            return Some(number);
        }

        if !scope.generics.is_empty() && self.instances.len() > self.items.list.len() + limits::INSTANCES {
            let title = format!("generic functions have more instances than the limit of {}", limits::INSTANCES);
            self.errors.push(Diagnostic::new(span, title));
            return None;
        }
        let scope = self.with_self(item, scope);
        let (params, result) = match syntax {
            Syntax::Function(function) => self.signature(function, &scope),
            Syntax::Constant(constant) => (Vec::new(), self.resolve(constant.ty, &scope)),
            Syntax::Struct(_) | Syntax::Enum(_) | Syntax::Alias(_) => return None,
        };
        self.numbers.insert(key, self.instances.len());
        self.instances.push(Instance { item, scope, params, result, used_at: None });
        Some(self.instances.len() - 1)
    }

    /// Adds `Self` and the associated types, such as `Self::Output`, to the scope of an item in an `impl` block.
    fn with_self(&mut self, item: usize, mut scope: Scope) -> Scope {
        let Some(owner) = self.items.list[item].owner else { return scope };
        let ty = self.resolve(&owner.self_ty, &scope);
        scope.generics.push(("Self".into(), Generic::Type(ty)));
        for member in &owner.items {
            if let syn::ImplItem::Type(associated) = member {
                let ty = self.resolve(&associated.ty, &scope);
                scope.generics.push((format!("Self::{}", name_of(&associated.ident)), Generic::Type(ty)));
            }
        }
        scope
    }

    /// The types of a function's parameters, and that of its result.
    fn signature(&mut self, function: FunctionSyntax, scope: &Scope) -> (Vec<ParamType>, Type) {
        let signature = function.signature;
        let at = |token| Span::new(scope.file, token);
        if signature.asyncness.is_some() || signature.abi.is_some() || !matches!(signature.safety, syn::Safety::Default)
        {
            let title = "a declaration cannot be `async`, `unsafe` or `extern`";
            self.errors.push(Diagnostic::new(at(signature.ident.span()), title));
        }
        // A `&mut` that outlives the call must be a value. Any other is simpler as a copy that goes back afterwards.
        let lends = self.items.is_standard(scope.file) || function.may_return_a_borrow();
        let mut params = Vec::new();
        for Input { ty, passing } in function.inputs() {
            let ty = match ty {
                Some(ty) if passing == Passing::Mutable => self.resolve_borrowed(ty, scope),
                Some(ty) => self.resolve(ty, scope),
                None => {
                    let error = Diagnostic::new(at(signature.ident.span()), "only a method can take `self`");
                    self.errors.push(error.help("put it in an `impl` block, or give the parameter a name and a type"));
                    Type::Error
                }
            };
            params.push(match ty {
                _ if passing != Passing::Mutable => ParamType { ty, updated: false },
                Type::Function(_) => ParamType { ty, updated: false },
                _ if lends => ParamType { ty: Type::Mutable(Rc::new(ty)), updated: false },
                _ => ParamType { ty, updated: true },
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
fn recursion(functions: &[Function], calls: &[Vec<CallEdge>]) -> Vec<Diagnostic> {
    /// A function on the stack of a depth-first search, and how many of its calls have been followed.
    struct Frame {
        caller: usize,
        followed: usize,
    }
    let mut errors = Vec::new();
    let mut visited = vec![false; functions.len()];
    let mut on_stack = vec![false; functions.len()];
    for root in 0..functions.len() {
        if visited[root] {
            continue;
        }
        let mut stack = vec![Frame { caller: root, followed: 0 }];
        while let Some(Frame { caller, followed }) = stack.pop() {
            visited[caller] = true;
            let call = calls[caller].get(followed);
            on_stack[caller] = call.is_some();
            let Some(&CallEdge { callee, span }) = call else { continue };
            stack.push(Frame { caller, followed: followed + 1 });
            if on_stack[callee] {
                let name = &functions[callee].name;
                let caller = &functions[caller].name;
                let error = Diagnostic::new(span, format!("`{name}` is recursive"))
                    .label(format!("`{caller}` uses `{name}` here"))
                    .also(functions[callee].span, "while this is being computed");
                errors.push(match functions[callee].role {
                    Role::Constant => error,
                    _ => error.help("recursion is not supported: write a loop"),
                });
            } else if !visited[callee] {
                stack.push(Frame { caller: callee, followed: 0 });
            }
        }
    }
    errors
}

/// `1 argument`, `2 arguments`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
