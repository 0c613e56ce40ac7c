//! Checking patterns.

use std::ops::Range;

use super::body::{BindingMode, Body};
use super::constructors::Shape;
use super::counted;
use super::expr::Member;
use super::finish::Literal;
use super::infer::Family;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::{name_of, span_of};
use crate::graph::Compare;
use crate::hir::{Pattern, Type};

type Patterns = syn::punctuated::Punctuated<syn::Pat, syn::Token![,]>;

/// Where a pattern stands.
#[derive(Clone)]
struct Context {
    /// Whether it may fail to match. Only then can a name in it mean a constant.
    is_refutable: bool,
    /// What the names that it binds are.
    mode: BindingMode,
    /// Whether it is for a part of a `&mut`, so that what it binds is a `&mut` too.
    is_in_mutable: bool,
    /// In a later case of `a | b`, the locals that the first has declared.
    declared: Option<Range<usize>>,
}

impl Body<'_, '_> {
    /// Declares the names of a pattern that must always match. `mode` says whether the value is a reference, whose
    /// parts are references too unless the pattern has a `&`.
    pub fn pattern(&mut self, written: &syn::Pat, ty: &Type, mode: BindingMode) -> Pattern {
        let errors = self.checker.errors.len();
        let pattern = self.part_pattern(
            written,
            ty,
            &Context { is_refutable: false, mode, is_in_mutable: false, declared: None },
        );
        if self.checker.errors.len() == errors && !matches!(pattern, Pattern::Bind(_)) {
            let span = span_of(self.scope.file, written);
            match self.uncovered(&[&pattern], ty, span) {
                Ok(None) => {}
                Ok(Some(value)) => self.report(
                    Diagnostic::new(span, format!("this pattern does not match `{value}`"))
                        .help("use `if let`, `let .. else` or `match`"),
                ),
                Err(error) => self.report(error),
            }
        }
        pattern
    }

    /// Declares the names of a pattern that may fail to match.
    pub fn refutable_pattern(&mut self, written: &syn::Pat, ty: &Type) -> Pattern {
        let first = self.locals.len();
        let context =
            Context { is_refutable: true, mode: BindingMode::ValueOrRef, is_in_mutable: false, declared: None };
        let pattern = self.part_pattern(written, ty, &context);
        self.refuse_repeated_names(first);
        pattern
    }

    fn part_pattern(&mut self, written: &syn::Pat, ty: &Type, context: &Context) -> Pattern {
        self.try_pattern(written, ty, context).unwrap_or_else(|error| {
            self.report(error);
            self.declare_after_error(written, context);
            Pattern::Ignore
        })
    }

    /// Declares the names inside a pattern that is in error, so that their uses are not errors too.
    fn declare_after_error(&mut self, written: &syn::Pat, context: &Context) {
        let parts: Vec<&syn::Pat> = match written {
            syn::Pat::Tuple(syn::PatTuple { elems, .. })
            | syn::Pat::Slice(syn::PatSlice { elems, .. })
            | syn::Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => elems.iter().collect(),
            syn::Pat::Struct(fields) => fields.fields.iter().map(|field| &*field.pat).collect(),
            syn::Pat::Reference(inner) => vec![&inner.pat],
            syn::Pat::Ident(binding) if binding.subpat.is_some() || binding.by_ref.is_some() => {
                return drop(self.bound_name(binding, &Type::Error, context));
            }
            _ => Vec::new(),
        };
        for part in parts.into_iter().filter(|part| !matches!(part, syn::Pat::Rest(_))) {
            self.part_pattern(part, &Type::Error, context);
        }
    }

    fn try_pattern(&mut self, written: &syn::Pat, ty: &Type, context: &Context) -> Result<Pattern, Diagnostic> {
        let file = self.scope.file;
        let span = || span_of(file, written);
        match written {
            syn::Pat::Wild(_) => Ok(Pattern::Ignore),
            syn::Pat::Paren(inner) => Ok(self.part_pattern(&inner.pat, ty, context)),
            syn::Pat::Reference(inner) if inner.mutability.is_none() => {
                let mode = if context.mode == BindingMode::ValueOrRef { context.mode } else { BindingMode::Value };
                Ok(self.part_pattern(&inner.pat, ty, &Context { mode, ..context.clone() }))
            }
            syn::Pat::Ident(binding) if binding.by_ref.is_some() && binding.mutability.is_some() => {
                Err(Diagnostic::new(span(), "`ref mut` is not supported in declarations")
                    .help("match on `&mut x` instead"))
            }
            syn::Pat::Ident(binding) if !self.names_a_value(binding, ty, context) => {
                let local = self.bound_name(binding, ty, context)?;
                Ok(match &binding.subpat {
                    Some((_, inner)) => Pattern::Named(local, Box::new(self.part_pattern(inner, ty, context))),
                    None => Pattern::Bind(local),
                })
            }
            _ if matches!(self.infer.resolve_shallow(ty), Type::Mutable(_)) => {
                let referent = self.infer.referent(ty);
                self.try_pattern(written, &referent, &Context { is_in_mutable: true, ..context.clone() })
            }
            syn::Pat::Or(or) => Ok(self.alternatives(or, ty, context)),
            syn::Pat::Ident(binding) => self.path_pattern(&binding.ident.clone().into(), ty),
            syn::Pat::Path(path) if path.qself.is_none() => self.path_pattern(&path.path, ty),
            syn::Pat::Lit(syn::PatLit { lit: syn::Lit::Bool(value), .. }) => {
                self.require_pattern_type(ty, &Type::BOOL, span())?;
                self.exact(value.value.into(), span());
                Ok(Pattern::Compared(vec![(Compare::Eq, self.literals.len() - 1)]))
            }
            syn::Pat::Lit(literal) => self.constant_pattern(&syn::parse_quote!(#literal), ty, span()),
            syn::Pat::Range(range) => self.range_pattern(range, ty, span()),
            syn::Pat::Tuple(tuple) => self.tuple_pattern(&tuple.elems, ty, context, span()),
            syn::Pat::Slice(array) => self.array_pattern(&array.elems, ty, context, span()),
            syn::Pat::TupleStruct(tuple) => {
                let Some(shape) = self.pattern_shape(&tuple.path, ty)? else {
                    self.declare_after_error(written, context);
                    return Ok(Pattern::Ignore);
                };
                let members = shape.members().into_iter().map(|(_, member)| member).collect();
                Ok(of_shape(&shape, self.listed_parts(&tuple.elems, members, ty, context, span())?))
            }
            syn::Pat::Struct(fields) => {
                let Some(shape) = self.pattern_shape(&fields.path, ty)? else {
                    self.declare_after_error(written, context);
                    return Ok(Pattern::Ignore);
                };
                Ok(of_shape(&shape, self.named_parts(fields, &shape, context)))
            }
            _ => Err(Diagnostic::new(span(), "this pattern is not supported in declarations")
                .help("use a name, `_`, a constant, a range, a variant, or a tuple, array or struct of these")),
        }
    }

    /// Whether a name in a pattern means a constant or a variant, and does not declare a local.
    ///
    /// A name in capitals always does, and for an enum so does one that starts with a capital. Otherwise a misspelled
    /// one would silently match every value.
    fn names_a_value(&mut self, binding: &syn::PatIdent, ty: &Type, context: &Context) -> bool {
        let name = name_of(&binding.ident);
        if name == "None" || !context.is_refutable || binding.subpat.is_some() {
            return name == "None";
        }
        let path = binding.ident.clone().into();
        let segments = self.segments(&path);
        (name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase))
            || (name.starts_with(char::is_uppercase) && self.infer.referent(ty).is_enum())
            || self.scope.generic(&name).is_some()
            || !matches!(self.checker.constant(&path, &self.scope), Ok(None))
            || matches!(self.constructor(&path, &segments, self.at(binding.ident.span())), Ok(Some(_)))
    }

    fn bound_name(&mut self, binding: &syn::PatIdent, ty: &Type, context: &Context) -> Result<usize, Diagnostic> {
        let name = name_of(&binding.ident);
        let span = self.at(binding.ident.span());
        let is_borrowed = context.is_in_mutable && *ty != Type::Error;
        let ty = &if is_borrowed { Type::Mutable(ty.clone().into()) } else { ty.clone() };
        let Some(mut declared) = context.declared.clone() else {
            let local = self.declare(&name, ty.clone(), span, binding.mutability.is_some());
            self.locals[local].mode = if binding.by_ref.is_some() { BindingMode::Ref } else { context.mode };
            return Ok(local);
        };
        let local = declared.find(|&local| *self.locals[local].name == name);
        let local = local.ok_or_else(|| Diagnostic::new(span, format!("`{name}` is not bound in every case")))?;
        self.require_pattern_type(&self.locals[local].ty.clone(), ty, span).map(|()| local)
    }

    /// `a | b`.
    fn alternatives(&mut self, written: &syn::PatOr, ty: &Type, context: &Context) -> Pattern {
        let first = self.locals.len();
        let errors = self.checker.errors.len();
        let mut context = context.clone();
        let mut cases: Vec<Pattern> = Vec::new();
        for case in &written.cases {
            let pattern = self.part_pattern(case, ty, &context);
            context.declared.get_or_insert(first..self.locals.len());
            if cases.first().is_some_and(|first| first.locals() != pattern.locals())
                && self.checker.errors.len() == errors
            {
                self.report(Diagnostic::new(span_of(self.scope.file, case), "every case must bind the same names"));
            }
            cases.push(pattern);
        }
        Pattern::Any(cases)
    }

    fn require_pattern_type(&mut self, ty: &Type, pattern: &Type, span: Span) -> Result<(), Diagnostic> {
        if self.infer.unify(ty, pattern) {
            return Ok(());
        }
        let label = match self.infer.scalar(ty) {
            Some(Scalar::Bool) => "expected `true` or `false`".to_owned(),
            _ => format!("expected `{}`, found `{}`", self.infer.describe(ty), self.infer.describe(pattern)),
        };
        Err(Diagnostic::new(span, "mismatched types").label(label))
    }

    /// A variant without fields, or a constant.
    fn path_pattern(&mut self, path: &syn::Path, ty: &Type) -> Result<Pattern, Diagnostic> {
        let span = span_of(self.scope.file, path);
        let segments = self.segments(path);
        if self.constructor(path, &segments, span)?.is_none() {
            return match self.infer.resolve_shallow(ty) {
                Type::Error => Ok(Pattern::Ignore),
                Type::Struct(declared) if declared.is_enum() => {
                    let title = format!("`{}` is not a variant of `{}` here", self.text(span), declared.name);
                    let paths: Vec<String> = declared
                        .variants
                        .iter()
                        .map(|variant| format!("{}::{}", declared.name, variant.name))
                        .collect();
                    Err(Diagnostic::new(span, title).help(format!("the variants are `{}`", paths.join("`, `"))))
                }
                _ => self.constant_pattern(&syn::parse_quote!(#path), ty, span),
            };
        }
        let Some(shape) = self.pattern_shape(path, ty)? else { return Ok(Pattern::Ignore) };
        if !shape.members().is_empty() {
            let error = Diagnostic::new(span, format!("`{}` has fields", shape.name()));
            return Err(error.help(format!("pass over them: `{} {{ .. }}`", self.text(span))));
        }
        Ok(of_shape(&shape, Vec::new()))
    }

    /// The struct or variant that a pattern names, which must be of the type `ty`.
    fn pattern_shape(&mut self, path: &syn::Path, ty: &Type) -> Result<Option<Shape>, Diagnostic> {
        let span = span_of(self.scope.file, path);
        let constructor = self.required_constructor(path)?;
        let known = self.infer.resolve_shallow(ty);
        let shape = self.shape(&constructor, Some(&known), &mut [], span)?.filter(|_| known != Type::Error);
        if let Some(shape) = &shape {
            self.require_pattern_type(ty, &shape.ty(), span)?;
        }
        Ok(shape)
    }

    fn constant_pattern(&mut self, written: &syn::Expr, ty: &Type, span: Span) -> Result<Pattern, Diagnostic> {
        self.require_integer(ty, span)?;
        let value = self.checker.integer(written, &self.scope)?;
        Ok(self.compared(&[(Compare::Eq, value)], ty, span))
    }

    fn range_pattern(&mut self, range: &syn::PatRange, ty: &Type, span: Span) -> Result<Pattern, Diagnostic> {
        self.require_integer(ty, span)?;
        let mut bound = |written: &Option<Box<syn::Expr>>| {
            written.as_ref().map(|written| self.checker.integer(written, &self.scope)).transpose()
        };
        let low = bound(&range.start)?;
        let excludes_end = matches!(range.limits, syn::RangeLimits::HalfOpen(_));
        let high = bound(&range.end)?.map(|end| end.saturating_sub(excludes_end.into()));
        let bounds = match (low, high) {
            (Some(low), Some(high)) if low > high => return Err(Diagnostic::new(span, "this pattern matches nothing")),
            (Some(low), Some(high)) if low == high => vec![(Compare::Eq, low)],
            _ => [low.map(|low| (Compare::Ge, low)), high.map(|high| (Compare::Le, high))]
                .into_iter()
                .flatten()
                .collect(),
        };
        Ok(self.compared(&bounds, ty, span))
    }

    fn require_integer(&mut self, ty: &Type, span: Span) -> Result<(), Diagnostic> {
        if self.infer.scalar(ty).is_some_and(Scalar::is_float) {
            let error = Diagnostic::new(span, format!("cannot `match` on `{}`", self.infer.describe(ty)));
            return Err(error.help("compare floats with `if`, or in a guard: `x if x < 1.0`"));
        }
        let integer = self.infer.fresh(Family::Integer);
        self.require_pattern_type(ty, &integer, span)
    }

    fn compared(&mut self, bounds: &[(Compare, i128)], ty: &Type, span: Span) -> Pattern {
        if self.infer.is_error_or_never(ty) {
            return Pattern::Ignore;
        }
        let test = |&(comparison, bound): &(Compare, i128)| {
            self.literal(Literal::Integer(bound), ty.clone(), span);
            (comparison, self.literals.len() - 1)
        };
        Pattern::Compared(bounds.iter().map(test).collect())
    }

    fn tuple_pattern(
        &mut self,
        parts: &Patterns,
        ty: &Type,
        context: &Context,
        span: Span,
    ) -> Result<Pattern, Diagnostic> {
        if self.infer.is_open(ty) && !parts.iter().any(is_rest) {
            let tuple = Type::Tuple(parts.iter().map(|_| self.infer.fresh(Family::Any)).collect());
            self.infer.unify(ty, &tuple);
        }
        let types = if let Type::Tuple(types) = self.infer.resolve_shallow(ty) { Some(types.to_vec()) } else { None };
        self.positional_parts(parts, types, ty, context, span)
    }

    fn array_pattern(
        &mut self,
        parts: &Patterns,
        ty: &Type,
        context: &Context,
        span: Span,
    ) -> Result<Pattern, Diagnostic> {
        let is_named_rest = |part: &syn::Pat| matches!(part, syn::Pat::Ident(syn::PatIdent { subpat: Some((_, inner)), .. }) if is_rest(inner));
        if parts.iter().any(is_named_rest) {
            let error = Diagnostic::new(span, "`..` cannot have a name in declarations");
            return Err(error.help("use `split_first`, `split_last` or a subslice such as `&x[1..]`"));
        }
        if self.infer.is_open(ty) && !parts.iter().any(is_rest) {
            let array = Type::Array(self.infer.fresh(Family::Any).into(), parts.len());
            self.infer.unify(ty, &array);
        }
        let types = match self.infer.resolve_shallow(ty) {
            Type::Array(element, length) => Some(vec![(*element).clone(); length]),
            Type::Slice(element) | Type::Vec(element) => {
                let count = parts.iter().take_while(|part| !is_rest(part)).count();
                if count + 1 < parts.len() {
                    let error = Diagnostic::new(span, "in a pattern for a slice, `..` must come last");
                    return Err(error.help("use `last` or `split_last`"));
                }
                let elements =
                    parts.iter().take(count).map(|part| self.part_pattern(part, &element, context)).collect();
                return Ok(Pattern::Slice { elements, is_whole: count == parts.len() });
            }
            _ => None,
        };
        self.positional_parts(parts, types, ty, context, span)
    }

    /// The pattern of a tuple or an array. `types` are those of its parts, if `ty` is of the right kind.
    fn positional_parts(
        &mut self,
        parts: &Patterns,
        types: Option<Vec<Type>>,
        ty: &Type,
        context: &Context,
        span: Span,
    ) -> Result<Pattern, Diagnostic> {
        let failed = self.infer.is_error_or_never(ty).then(|| vec![self.infer.resolve_shallow(ty); parts.len()]);
        let types = types.or(failed).ok_or_else(|| self.wrong_parts(parts, ty, span))?;
        let members = types.into_iter().enumerate().map(|(position, ty)| Member { position, ty }).collect();
        self.listed_parts(parts, members, ty, context, span).map(Pattern::Parts)
    }

    fn listed_parts(
        &mut self,
        parts: &Patterns,
        members: Vec<Member>,
        ty: &Type,
        context: &Context,
        span: Span,
    ) -> Result<Vec<(usize, Pattern)>, Diagnostic> {
        let rest = parts.iter().position(is_rest);
        let named = parts.len() - usize::from(rest.is_some());
        if members.len() < named || (rest.is_none() && members.len() > named) {
            return Err(self.wrong_parts(parts, ty, span));
        }
        let mut patterns = Vec::new();
        for (index, part) in parts.iter().enumerate().filter(|(index, _)| Some(*index) != rest) {
            // The parts after a `..` are counted from the end.
            let index = if rest.is_some_and(|rest| index > rest) { members.len() + index - parts.len() } else { index };
            patterns.push((members[index].position, self.part_pattern(part, &members[index].ty, context)));
        }
        Ok(patterns)
    }

    fn wrong_parts(&self, parts: &Patterns, ty: &Type, span: Span) -> Diagnostic {
        let named = counted(parts.iter().filter(|part| !is_rest(part)).count(), "part");
        let label = format!("expected `{}`, found a pattern of {named}", self.infer.describe(ty));
        Diagnostic::new(span, "mismatched types").label(label)
    }

    fn named_parts(&mut self, written: &syn::PatStruct, shape: &Shape, context: &Context) -> Vec<(usize, Pattern)> {
        let mut patterns = Vec::new();
        for field in &written.fields {
            self.checker.validate_attributes(self.scope.file, &field.attrs);
            let Member { position, ty } = self.member_of(shape, &field.member).unwrap_or_else(|error| {
                self.report(error);
                Member { position: 0, ty: Type::Error }
            });
            if ty != Type::Error && patterns.iter().any(|(earlier, _)| *earlier == position) {
                self.report(Diagnostic::new(span_of(self.scope.file, &field.member), "this field is mentioned twice"));
            }
            patterns.push((position, self.part_pattern(&field.pat, &ty, context)));
        }
        if written.rest.is_none() && shape.members().len() > patterns.len() {
            let error = Diagnostic::new(span_of(self.scope.file, written), "this pattern does not mention every field");
            self.report(error.help("end it with `..`"));
        }
        patterns
    }
}

fn is_rest(pattern: &syn::Pat) -> bool {
    matches!(pattern, syn::Pat::Rest(_))
}

fn of_shape(shape: &Shape, parts: Vec<(usize, Pattern)>) -> Pattern {
    match shape.variant {
        Some(variant) => Pattern::Variant(shape.declared.variants[variant].discriminant, parts),
        None => Pattern::Parts(parts),
    }
}
