//! Checking one function: its parameters, its custom derivatives, and the locals in scope.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::finish::{Conversion, Literal, Negation, PendingCall, PendingLiteral, Target};
use super::imports::Imports;
use super::infer::{Family, Inference};
use super::items::{FunctionSyntax, Passing, Syntax};
use super::loops::Breakable;
use super::types::Scope;
use super::{CallEdge, Checker, ParamType};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Number;
use crate::front::syntax::{attributes, name_of, span_of};
use crate::graph::Node;
use crate::hir::{Closure, Expr, Function, Kind, Param, Pattern, Role, Type, partial_type};

/// An expression and its type.
pub struct Typed {
    pub expr: Expr,
    pub ty: Type,
}

impl Typed {
    pub fn new(kind: Kind, span: Span, ty: Type) -> Typed {
        Typed { expr: Expr { kind, span }, ty }
    }

    /// Stands in for an expression whose error has been reported.
    pub fn error(span: Span) -> Typed {
        Typed { expr: Expr::unit(span), ty: Type::Error }
    }
}

/// The state of checking one function or constant.
pub struct Body<'c, 'a> {
    pub checker: &'c mut Checker<'a>,
    pub scope: Scope,
    pub infer: Inference,
    /// Every local declared so far. Its position is its number.
    pub locals: Vec<Local>,
    /// The locals in scope, innermost last.
    visible: Vec<usize>,
    /// The same, for each name. The last one shadows the others.
    by_name: FxHashMap<Rc<str>, Vec<usize>>,
    /// The local of every assignment so far, in order.
    assignments: Vec<usize>,
    /// The local of every use of a name so far, in order.
    pub reads: Vec<usize>,
    /// Whether a type may be inferred from a later use, as rustc would not. That begins at a generic call or a closure.
    pub infers_late: bool,
    pub closures: Vec<Closure>,
    /// Each call of an `Index::index`, by its position in `calls`, with the types of its operands.
    pub indexed: Vec<(usize, [Type; 2])>,
    /// The types that expressions refer to.
    pub types: Vec<Type>,
    /// The loops and labelled blocks around the expression being checked, innermost last.
    pub breakables: Vec<Breakable>,
    /// How many labels have been given out.
    pub labels: usize,
    /// How many errors there were before this function.
    pub errors: usize,
    /// In the standard library, the call outside it that led here.
    pub used_at: Option<Span>,
    /// The type that `return` must be given.
    pub result: Type,
    /// How many expressions enclose the one being checked.
    pub depth: usize,
    // These four lists wait until all types are inferred.
    pub literals: Vec<PendingLiteral>,
    pub calls: Vec<PendingCall>,
    pub negations: Vec<Negation>,
    pub conversions: Vec<Conversion>,
    /// The `use` items of the enclosing blocks.
    pub imports: Vec<Imports>,
    /// The name and type of each const parameter.
    pub const_params: Vec<(String, Type)>,
    /// Inside a `const` item, the number of the first local declared in it. It may use no earlier variable.
    pub constant_from: Option<usize>,
    /// The locals declared without a value or `mut` that may have been given one by now.
    pub initialized: Vec<Initialization>,
    /// The blocks that end in `value;`, for an error message that points at the semicolon.
    pub discarded: Vec<DiscardedValue>,
}

pub struct Local {
    pub name: Rc<str>,
    pub ty: Type,
    pub span: Span,
    pub mutable: bool,
    /// Whether it was declared without a value.
    pub deferred: bool,
    /// Whether it is a `const` item inside the function.
    pub constant: bool,
    /// Whether anything assigns to it.
    pub changes: bool,
    pub mode: BindingMode,
}

/// Whether a local is a value, a `&` or a `&mut`. Its type does not say, because references are erased from types.
#[derive(Clone, Copy, PartialEq)]
pub enum BindingMode {
    Value,
    /// A value or a `&`, as the parameter of a closure or the variable of a `for` loop may be.
    ValueOrRef,
    Ref,
    RefMut,
}

/// The assignment that gives a local its first value, after `let x;`.
pub struct Initialization {
    pub local: usize,
    pub span: Span,
}

/// The value of a block's last expression, which a semicolon throws away.
pub struct DiscardedValue {
    pub closing_brace: Span,
    pub semicolon: Span,
    pub ty: Type,
}

pub struct CheckedFunction {
    pub function: Function,
    /// The calls in its body, without those in its custom derivatives.
    pub calls: Vec<CallEdge>,
}

/// Checks the instance with this number.
pub fn check(checker: &mut Checker, number: usize) -> CheckedFunction {
    let instance = checker.instances[number].clone();
    let item = &checker.items.list[instance.item];
    let name = Rc::from(&*item.name);
    let span = item.span;
    let syntax = item.syntax;
    let library = checker.items.is_library(span.file);
    let is_standard = checker.items.is_standard(span.file);
    let generics = item.generics();
    let mut body = Body {
        errors: checker.errors.len(),
        checker,
        scope: instance.scope,
        infer: Inference::default(),
        locals: Vec::new(),
        visible: Vec::new(),
        by_name: FxHashMap::default(),
        assignments: Vec::new(),
        reads: Vec::new(),
        infers_late: false,
        closures: Vec::new(),
        indexed: Vec::new(),
        types: Vec::new(),
        breakables: Vec::new(),
        labels: 0,
        used_at: instance.used_at,
        result: instance.result.clone(),
        depth: 0,
        literals: Vec::new(),
        calls: Vec::new(),
        negations: Vec::new(),
        conversions: Vec::new(),
        imports: Vec::new(),
        const_params: Vec::new(),
        constant_from: None,
        initialized: Vec::new(),
        discarded: Vec::new(),
    };
    for param in generics.into_iter().flat_map(syn::Generics::const_params) {
        body.const_params.push((name_of(&param.ident), body.checker.resolve(&param.ty, &body.scope)));
    }
    let mut params = Vec::new();
    let mut has_rules = false;
    let mut is_cold = false;
    let mut result_local = None;
    let mut role = Role::Constant;
    // The calls before this count are the body's own. The rest are made by custom derivatives.
    let mut own_calls = 0;
    let expr = match syntax {
        Syntax::Function(function) => {
            params = body.params(function, &instance.params);
            let block = body.block(function.block, Some(instance.result.clone()));
            let expr = body.returned(block, function.signature);
            own_calls = body.calls.len();
            result_local = body.declare_result(function.attrs, span);
            has_rules = body.rules(function.attrs, &mut params);
            is_cold = attributes::find(function.attrs, "cold").next().is_some();
            role = match library {
                _ if is_standard => Role::Standard,
                _ if body.checker.items.is_solver(span.file) => Role::Solver,
                true => library_role(function, &params, &instance.result),
                false => Role::User,
            };
            expr
        }
        Syntax::Constant(constant) => {
            body.constant_from = Some(0);
            let expr = body.expect(constant.expr, &instance.result);
            own_calls = body.calls.len();
            expr
        }
        Syntax::Struct(_) | Syntax::Enum(_) | Syntax::Alias(_) => Expr::unit(span),
    };
    body.check_conversions();
    body.check_negations();
    let literals = body.finish_literals();
    let mut callees = Vec::new();
    let mut calls = Vec::new();
    for (position, call) in std::mem::take(&mut body.calls).into_iter().enumerate() {
        // A callee that cannot be found is reported, so this function is never lowered and the gap does no harm.
        let Some(callee) = body.finish_call(&call) else { continue };
        callees.push(callee);
        if position < own_calls {
            calls.push(CallEdge { callee: callee.function, span: call.span });
        }
    }
    let changing = body.locals.iter().map(|local| local.changes.then(|| body.infer.resolve_fully(&local.ty))).collect();
    let types = body.types.iter().map(|ty| body.infer.resolve_fully(ty)).collect();
    let closures = body.closures;
    let locals = body.locals.into_iter().map(|local| local.name).collect();
    let result = instance.result;
    let function = Function {
        number,
        name,
        span,
        role,
        params,
        result,
        body: expr,
        has_rules,
        is_cold,
        result_local,
        locals,
        changing,
        literals,
        callees,
        closures,
        types,
    };
    CheckedFunction { function, calls }
}

/// A public function of the math library that maps numbers to a number is printed as a function of its own.
fn library_role(function: FunctionSyntax, params: &[Param], result: &Type) -> Role {
    let is_scalar = |ty: &Type| matches!(ty, Type::Scalar(_));
    let is_named = function.is_public
        && !attributes::is_inline_always(function.attrs)
        && params.len() <= Node::MAX_OPERANDS
        && params.iter().all(|param| is_scalar(&param.ty) && !param.updated)
        && is_scalar(result);
    if is_named { Role::Named } else { Role::Library }
}

impl Body<'_, '_> {
    /// Declares a function's parameters as its first locals.
    fn params(&mut self, function: FunctionSyntax, types: &[ParamType]) -> Vec<Param> {
        let mut params = Vec::new();
        let inputs = function.signature.inputs.iter().zip(function.inputs());
        for ((written, input), ParamType { ty, updated }) in inputs.zip(types) {
            let span = span_of(self.scope.file, written);
            let mode = match input.passing {
                _ if *updated => BindingMode::RefMut,
                // A type parameter may stand for a reference.
                Passing::Value if !self.scope.generics.is_empty() => BindingMode::ValueOrRef,
                Passing::Value => BindingMode::Value,
                _ => BindingMode::Ref,
            };
            let pattern = match written {
                syn::FnArg::Typed(param) => {
                    self.checker.validate_attributes(self.scope.file, &param.attrs);
                    self.pattern(&param.pat, ty, mode)
                }
                syn::FnArg::Receiver(receiver) => {
                    let local = self.declare("self", ty.clone(), span, receiver.mutability.is_some());
                    self.locals[local].mode = mode;
                    Pattern::Bind(local)
                }
            };
            if *updated && !matches!(pattern, Pattern::Bind(_)) {
                self.report(Diagnostic::new(span, "a `&mut` parameter needs a name"));
            }
            params.push(Param { pattern, ty: ty.clone(), span, updated: *updated, rule: None });
        }
        self.refuse_repeated_names(0);
        params
    }

    /// The function's block, which must have the declared type.
    fn returned(&mut self, block: Typed, signature: &syn::Signature) -> Expr {
        let expected = self.result.clone();
        if matches!(signature.output, syn::ReturnType::Default) && !self.infer.unify(&block.ty, &expected) {
            let found = self.infer.resolve_fully(&block.ty);
            let error = self.mismatch(super::mismatch::tail(&block.expr).span, &expected, &block.ty);
            self.report(error.help(format!("add a return type: `-> {}`", self.infer.describe(&found))));
            return block.expr;
        }
        self.coerce(block, &expected)
    }

    /// Lets a function's rules call its value `result`, unless the user has something of that name.
    fn declare_result(&mut self, written: &[syn::Attribute], span: Span) -> Option<usize> {
        const NAME: &str = "result";
        let is_named = |attribute: &syn::Attribute| self.text(span_of(self.scope.file, attribute)).contains(NAME);
        if !attributes::find(written, "derivative").any(is_named) {
            return None;
        }
        let is_taken =
            self.lookup(NAME).is_some() || !matches!(self.checker.items.find(&[NAME.into()], span), Ok(None));
        (!is_taken).then(|| self.declare(NAME, self.result.clone(), span, false))
    }

    /// Checks the custom derivatives in `#[derivative(..)]`, and stores each in its parameter. Says whether the
    /// function has such an attribute.
    fn rules(&mut self, written: &[syn::Attribute], params: &mut [Param]) -> bool {
        let mut has_rules = false;
        for attribute in attributes::find(written, "derivative") {
            has_rules = true;
            if let Some(param) = params.iter().find(|param| param.updated || matches!(param.ty, Type::Mutable(_))) {
                self.report(Diagnostic::new(param.span, "a helper with a derivative rule cannot take `&mut`"));
            }
            if self.holds_a_vec(&self.result) {
                let span = span_of(self.scope.file, attribute);
                let error = Diagnostic::new(span, "a helper with a derivative rule cannot return a `Vec`");
                self.report(error.help("give the rule to a helper that computes one element"));
                continue;
            }
            if self.result.contains(&Type::is_object) {
                let title = "a helper with a derivative rule cannot return a closure or an iterator";
                self.report(Diagnostic::new(span_of(self.scope.file, attribute), title));
                continue;
            }
            let rules = attributes::rules(self.scope.file, attribute).map_err(|error| self.report(error));
            for (name, rule) in rules.unwrap_or_default() {
                if let Err(error) = self.rule(&name, &rule, params) {
                    self.report(error);
                }
            }
        }
        has_rules
    }

    /// Checks one `name = expression`: the partial derivative with respect to the parameter of that name.
    fn rule(&mut self, ident: &syn::Ident, rule: &syn::Expr, params: &mut [Param]) -> Result<(), Diagnostic> {
        let name = name_of(ident);
        let span = self.at(ident.span());
        let local = self.lookup(&name);
        let Some(param) = params.iter_mut().find(|param| matches!(param.pattern, Pattern::Bind(l) if Some(l) == local))
        else {
            let error = Diagnostic::new(span, format!("there is no argument named `{name}`"));
            return Err(error.suggest(&name, self.visible_names()));
        };
        if param.rule.is_some() {
            return Err(Diagnostic::new(span, format!("`{name}` has two rules")));
        }
        if param.ty.contains(&|ty| matches!(ty, Type::Slice(_) | Type::Vec(_))) {
            let error = Diagnostic::new(span, format!("`{name}` cannot have a rule, because its length is not fixed"));
            return Err(error.help("give the rule to a helper that takes the elements that it needs"));
        }
        let has_no_derivative = |ty: &Type| {
            matches!(ty, Type::Slice(_)) || ty.is_object() || matches!(ty, Type::Scalar(ty) if !ty.is_float())
        };
        if param.ty.contains(&has_no_derivative) || self.result.contains(&has_no_derivative) {
            return Err(Diagnostic::new(span, "a rule needs a floating-point argument and result"));
        }
        let expected = partial_type(&self.result, &param.ty);
        super::types::within_limits(&expected, &Type::clone, || span)?;
        let result = std::mem::replace(&mut self.result, expected.clone());
        param.rule = Some(self.expect(rule, &expected));
        self.result = result;
        Ok(())
    }

    /// The span of a token in this function's file.
    pub fn at(&self, token: proc_macro2::Span) -> Span {
        Span::new(self.scope.file, token)
    }

    pub fn report(&mut self, error: Diagnostic) {
        self.checker.errors.push(error);
    }

    pub fn literal(&mut self, literal: Literal, ty: Type, span: Span) -> Typed {
        self.literals.push(PendingLiteral { literal, ty: ty.clone(), span });
        Typed::new(Kind::Literal(self.literals.len() - 1), span, ty)
    }

    /// A literal whose type and value are already known.
    pub fn exact(&mut self, number: Number, span: Span) -> Typed {
        self.literal(Literal::Exact(number), Type::Scalar(number.ty()), span)
    }

    pub fn call(&mut self, target: Target, arguments: Vec<Expr>, span: Span) -> Expr {
        self.calls.push(PendingCall { target, span });
        Expr { kind: Kind::Call(self.calls.len() - 1, arguments), span }
    }

    /// The meaning of a type that is written in the function's body, where `_` is a type to be inferred.
    pub fn resolve(&mut self, written: &syn::Type) -> Type {
        self.with_holes(|checker, scope| checker.resolve(written, scope))
    }

    /// Runs `inner`, which resolves types, and makes a type variable for each `_` that it meets.
    pub fn with_holes<T>(&mut self, inner: impl FnOnce(&mut Checker, &Scope) -> T) -> T {
        self.checker.next_hole = Some(self.infer.count());
        let result = inner(self.checker, &self.scope);
        let count = self.checker.next_hole.take().unwrap_or_default();
        while self.infer.count() < count {
            self.infer.fresh(Family::Any);
        }
        result
    }

    /// The number by which an expression refers to a type.
    pub fn type_number(&mut self, ty: &Type) -> usize {
        self.types.push(ty.clone());
        self.types.len() - 1
    }

    /// Brings a new local into scope, and returns its number.
    pub fn declare(&mut self, name: &str, ty: Type, span: Span, mutable: bool) -> usize {
        let local = self.locals.len();
        let name = Rc::from(name);
        self.by_name.entry(Rc::clone(&name)).or_default().push(local);
        self.visible.push(local);
        self.locals.push(Local {
            name,
            ty,
            span,
            mutable,
            deferred: false,
            constant: false,
            changes: false,
            mode: BindingMode::Value,
        });
        local
    }

    pub fn lookup(&self, name: &str) -> Option<usize> {
        self.by_name.get(name)?.last().copied()
    }

    pub fn visible_names(&self) -> impl Iterator<Item = &str> {
        self.visible.iter().map(|&local| &*self.locals[local].name)
    }

    /// Reports any name that the locals from `first` on bind twice.
    pub fn refuse_repeated_names(&mut self, first: usize) {
        for local in first..self.locals.len() {
            let Local { name, span, .. } = &self.locals[local];
            if self.lookup(name) != Some(local) {
                self.report(Diagnostic::new(*span, format!("identifier `{name}` is bound more than once")));
            }
        }
    }

    /// Runs `inner`, then forgets the names that it declared.
    pub fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let visible = self.visible.len();
        let generics = self.scope.generics.len();
        let imports = self.imports.len();
        let result = inner(self);
        for local in self.visible.drain(visible..) {
            self.by_name.get_mut(&self.locals[local].name).and_then(Vec::pop);
        }
        self.scope.generics.truncate(generics);
        self.imports.truncate(imports);
        result
    }

    pub fn note_assignment(&mut self, local: usize) {
        self.locals[local].changes = true;
        self.assignments.push(local);
    }

    /// Runs `inner`, and lists the earlier locals that it assigns.
    pub fn assigning<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> (T, Vec<usize>) {
        let locals = self.locals.len();
        let assignments = self.assignments.len();
        let result = inner(self);
        let mut assigned: Vec<usize> = self.assignments.drain(assignments..).filter(|&local| local < locals).collect();
        assigned.sort_unstable();
        assigned.dedup();
        self.assignments.extend(&assigned);
        (result, assigned)
    }
}
