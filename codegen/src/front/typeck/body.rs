//! Checking one function: its locals, and what can be decided only once its types are inferred.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Checker;
use super::imports::Imports;
use super::infer::Inference;
use super::items::Syntax;
use super::types::Scope;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::{Number, Scalar};
use crate::front::syntax::{attributes, name_of, span_of};
use crate::graph::Node;
use crate::hir::{Callee, Expr, Function, Kind, Param, Pattern, Role, Type, partial_type};

/// An expression and its type.
pub type Typed = (Expr, Type);

pub struct Body<'c, 'a> {
    pub checker: &'c mut Checker<'a>,
    pub scope: Scope,
    pub infer: Inference,
    pub locals: Vec<Local>,
    /// The locals in scope, innermost last.
    visible: Vec<usize>,
    by_name: FxHashMap<Rc<str>, Vec<usize>>,
    /// The local of every assignment so far, in order.
    assignments: Vec<usize>,
    pub result: Type,
    pub depth: usize,
    pub literals: Vec<(Literal, Type, Span)>,
    callees: Vec<(Target, Span)>,
    /// Operands of unary minus, which must not turn out unsigned.
    pub negated: Vec<(Type, Span)>,
    /// Arguments of `from`, which must turn out to convert without loss.
    pub converted: Vec<(Type, Scalar, Span)>,
    /// The `use` items of the enclosing blocks.
    pub imports: Vec<Imports>,
    /// The types of the const parameters.
    pub const_params: Vec<(String, Type)>,
    /// Inside a constant, the first local that is its own.
    pub constant_from: Option<usize>,
    /// The locals declared without a value or `mut` that may have been given one by now, and where.
    pub given: Vec<(usize, Span)>,
    /// Each block that ends in `value;`: its closing brace, the semicolon, and the value's type.
    pub discarded: Vec<(Span, Span, Type)>,
}

pub struct Local {
    pub name: Rc<str>,
    pub ty: Type,
    pub span: Span,
    pub mutable: bool,
    /// Whether it was declared without a value.
    pub deferred: bool,
    pub constant: bool,
    /// Whether anything assigns to it.
    pub changes: bool,
    pub holds: Holds,
}

/// Types carry no references, so a local remembers whether it is one.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Value,
    Shared,
    Unique,
}

pub enum Literal {
    Integer(i128),
    Float(String),
    Exact(Number),
}

pub enum Target {
    Function(usize),
    /// A function of the math library, for whichever float type this turns out to be.
    Builtin(&'static str, Type),
}

/// Checks the function with this number, and lists the calls in its body.
pub fn check(checker: &mut Checker, number: usize) -> (Function, Vec<(usize, Span)>) {
    let instance = checker.instances[number].clone();
    let item = &checker.items.list[instance.item];
    let (name, span, syntax) = (Rc::from(&*item.name), item.span, item.syntax);
    let library = checker.items.is_library(span.file);
    let mut body = Body {
        checker,
        scope: instance.scope,
        infer: Inference::default(),
        locals: Vec::new(),
        visible: Vec::new(),
        by_name: FxHashMap::default(),
        assignments: Vec::new(),
        result: instance.result.clone(),
        depth: 0,
        literals: Vec::new(),
        callees: Vec::new(),
        negated: Vec::new(),
        converted: Vec::new(),
        imports: Vec::new(),
        const_params: Vec::new(),
        constant_from: None,
        given: Vec::new(),
        discarded: Vec::new(),
    };
    let (mut params, mut has_rules) = (Vec::new(), false);
    let (role, expr, own_calls) = match syntax {
        Syntax::Function(function) => {
            params = body.params(&function.sig, &instance.params);
            let block = body.block(&function.block);
            let expr = body.returned(block, &function.sig);
            let own_calls = body.callees.len();
            has_rules = body.rules(&function.attrs, &mut params);
            let scalar = |ty: &Type| matches!(ty, Type::Scalar(_));
            let named = matches!(function.vis, syn::Visibility::Public(_))
                && !attributes::is_inline_always(&function.attrs)
                && params.len() <= Node::MAX_OPERANDS
                && params.iter().all(|param| scalar(&param.ty) && !param.updated)
                && scalar(&instance.result);
            let role = if library && named {
                Role::Named
            } else if library {
                Role::Library
            } else {
                Role::User
            };
            (role, expr, own_calls)
        }
        Syntax::Constant(constant) => {
            body.constant_from = Some(0);
            let expr = body.expect(&constant.expr, &instance.result);
            (Role::Constant, expr, body.callees.len())
        }
        Syntax::Struct(_) | Syntax::Alias(_) => (Role::Constant, Expr::unit(span), 0),
    };
    body.settle_conversions();
    let literals = body.settle_literals();
    let callees = body.settle_callees();
    let calls = callees.iter().take(own_calls).filter_map(|&(callee, at)| Some((callee?.function, at))).collect();
    // A callee that could not be found has been reported, so the function is never lowered.
    let callees = callees.into_iter().filter_map(|(callee, _)| callee).collect();
    let changing = body.locals.iter().map(|local| local.changes.then(|| body.infer.settle(&local.ty))).collect();
    let (locals, result) = (body.locals.into_iter().map(|local| local.name).collect(), instance.result);
    (Function { name, span, role, params, result, body: expr, has_rules, locals, changing, literals, callees }, calls)
}

impl Body<'_, '_> {
    fn params(&mut self, signature: &syn::Signature, types: &[(Type, bool)]) -> Vec<Param> {
        for param in signature.generics.const_params() {
            self.const_params.push((name_of(&param.ident), self.checker.resolve(&param.ty, &self.scope)));
        }
        let mut params = Vec::new();
        for (input, (ty, updated)) in signature.inputs.iter().zip(types) {
            let span = span_of(self.scope.file, input);
            let mut pattern = Pattern::Ignore;
            if let syn::FnArg::Typed(param) = input {
                self.checker.vet(self.scope.file, &param.attrs);
                let holds = match *param.ty {
                    syn::Type::Reference(_) if *updated => Holds::Unique,
                    syn::Type::Reference(_) => Holds::Shared,
                    _ => Holds::Value,
                };
                pattern = self.pattern_holding(&param.pat, ty, holds);
                if *updated && !matches!(pattern, Pattern::Bind(_)) {
                    self.report(Diagnostic::new(span, "a `&mut` parameter needs a name"));
                }
            }
            params.push(Param { pattern, ty: ty.clone(), span, updated: *updated, rule: None });
        }
        self.refuse_repeated_names(0);
        params
    }

    /// The function's block, which must have the declared type.
    fn returned(&mut self, (block, ty): Typed, signature: &syn::Signature) -> Expr {
        let expected = self.result.clone();
        if matches!(signature.output, syn::ReturnType::Default) && !self.infer.unify(&ty, &expected) {
            let settled = self.infer.settle(&ty);
            let error = self.mismatch(super::mismatch::tail(&block).span, &expected, &ty);
            self.report(error.help(format!("add a return type: `-> {}`", self.infer.describe(&settled))));
            return block;
        }
        self.coerce((block, ty), &expected)
    }

    /// Checks each `#[derivative(..)]` rule into its parameter, and says whether there was such an attribute.
    fn rules(&mut self, written: &[syn::Attribute], params: &mut [Param]) -> bool {
        let mut has_rules = false;
        for attribute in attributes::find(written, "derivative") {
            has_rules = true;
            if let Some(param) = params.iter().find(|param| param.updated) {
                self.report(Diagnostic::new(param.span, "a helper with a derivative rule cannot take `&mut`"));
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

    fn rule(&mut self, ident: &syn::Ident, rule: &syn::Expr, params: &mut [Param]) -> Result<(), Diagnostic> {
        let (name, span) = (name_of(ident), self.at(ident.span()));
        let local = self.lookup(&name);
        let Some(param) = params.iter_mut().find(|param| matches!(param.pattern, Pattern::Bind(l) if Some(l) == local))
        else {
            let error = Diagnostic::new(span, format!("there is no argument named `{name}`"));
            return Err(error.suggest(&name, self.visible_names()));
        };
        if param.rule.is_some() {
            return Err(Diagnostic::new(span, format!("`{name}` has two rules")));
        }
        let inexact = |ty: &Type| matches!(ty, Type::Slice(_)) || matches!(ty, Type::Scalar(ty) if !ty.is_float());
        if param.ty.contains(&inexact) || self.result.contains(&inexact) {
            return Err(Diagnostic::new(span, "a rule needs a floating-point argument and result"));
        }
        let expected = partial_type(&self.result, &param.ty);
        super::types::within_limits(&expected, &Type::clone, || span)?;
        let result = std::mem::replace(&mut self.result, expected.clone());
        param.rule = Some(self.expect(rule, &expected));
        self.result = result;
        Ok(())
    }

    fn settle_literals(&mut self) -> Vec<Number> {
        for (ty, span) in std::mem::take(&mut self.negated) {
            if let Some(ty) = self.infer.scalar(&ty).filter(|ty| !ty.is_float() && !ty.is_signed()) {
                let error = Diagnostic::new(span, format!("cannot apply unary operator `-` to type `{ty}`"));
                self.report(error.help("convert it first: `as i64` or `as f64`"));
            }
        }
        let mut numbers = Vec::new();
        for (literal, ty, span) in std::mem::take(&mut self.literals) {
            let ty = self.infer.scalar(&ty).unwrap_or(Scalar::F64);
            let number = match literal {
                Literal::Exact(number) => Some(number),
                Literal::Integer(value) => Number::checked(ty, value),
                Literal::Float(digits) => Number::parse(ty, &digits).filter(|number| number.to_f64().is_finite()),
            };
            if number.is_none() {
                let (least, greatest) = ty.range();
                let help = if ty.is_float() {
                    format!("an infinity is written `{ty}::INFINITY`")
                } else if ty == Scalar::I32 {
                    format!("the range of `i32` is `{least}..={greatest}`; a suffix such as `_i64` gives another type")
                } else {
                    format!("the range of `{ty}` is `{least}..={greatest}`")
                };
                self.report(Diagnostic::new(span, format!("literal out of range for `{ty}`")).help(help));
            }
            numbers.push(number.unwrap_or(Number::zero(ty)));
        }
        numbers
    }

    fn settle_callees(&mut self) -> Vec<(Option<Callee>, Span)> {
        let settle = |(target, span)| match target {
            Target::Function(function) => (Some(Callee { function, widen: false }), span),
            Target::Builtin(name, ty) => {
                let Checker { items, errors, .. } = &mut *self.checker;
                let mut builtin =
                    |name: &str| items.builtin(name).map_err(|error| errors.push(error)).unwrap_or_default();
                let single = self.infer.scalar(&ty) == Some(Scalar::F32);
                let native = if single { builtin(&format!("{name}_f32")) } else { None };
                let widen = single && native.is_none();
                let function =
                    native.or_else(|| builtin(name)).and_then(|item| self.checker.instance(item, Vec::new()));
                if function.is_none() {
                    self.checker.errors.push(Diagnostic::new(span, format!("the math library has no `{name}`")));
                }
                (function.map(|function| Callee { function, widen }), span)
            }
        };
        std::mem::take(&mut self.callees).into_iter().map(settle).collect()
    }

    pub fn at(&self, token: proc_macro2::Span) -> Span {
        Span::new(self.scope.file, token)
    }

    pub fn report(&mut self, error: Diagnostic) {
        self.checker.errors.push(error);
    }

    pub fn literal(&mut self, literal: Literal, ty: Type, span: Span) -> Typed {
        self.literals.push((literal, ty.clone(), span));
        (Expr { kind: Kind::Literal(self.literals.len() - 1), span }, ty)
    }

    pub fn exact(&mut self, number: Number, span: Span) -> Typed {
        self.literal(Literal::Exact(number), Type::Scalar(number.ty()), span)
    }

    pub fn call(&mut self, target: Target, arguments: Vec<Expr>, span: Span) -> Expr {
        self.callees.push((target, span));
        Expr { kind: Kind::Call(self.callees.len() - 1, arguments), span }
    }

    pub fn declare(&mut self, name: &str, ty: Type, span: Span, mutable: bool) -> usize {
        let (local, name) = (self.locals.len(), Rc::from(name));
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
            holds: Holds::Value,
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
        let (visible, generics, imports) = (self.visible.len(), self.scope.generics.len(), self.imports.len());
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
        let (locals, assignments) = (self.locals.len(), self.assignments.len());
        let result = inner(self);
        let mut assigned: Vec<usize> = self.assignments.drain(assignments..).filter(|&local| local < locals).collect();
        assigned.sort_unstable();
        assigned.dedup();
        self.assignments.extend(&assigned);
        (result, assigned)
    }
}
