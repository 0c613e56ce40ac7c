//! Checking the patterns that always match: those of `let`, `for` and parameters.

use super::body::{BindingMode, Body};
use super::counted;
use super::expr::Member;
use crate::base::diagnostic::Diagnostic;
use crate::front::syntax::{name_of, span_of};
use crate::hir::{Pattern, Type};

impl Body<'_, '_> {
    /// Declares the names of a pattern that always matches.
    pub fn pattern(&mut self, written: &syn::Pat, ty: &Type) -> Pattern {
        self.try_pattern(written, ty).unwrap_or_else(|error| {
            self.report(error);
            Pattern::Ignore
        })
    }

    /// The same for a value that may be a reference, whose parts are references too unless the pattern has a `&`.
    pub fn pattern_with_mode(&mut self, written: &syn::Pat, ty: &Type, mode: BindingMode) -> Pattern {
        let first = self.locals.len();
        let pattern = self.pattern(written, ty);
        if !matches!(written, syn::Pat::Reference(_)) {
            self.locals[first..].iter_mut().for_each(|local| local.mode = mode);
        }
        pattern
    }

    fn try_pattern(&mut self, written: &syn::Pat, ty: &Type) -> Result<Pattern, Diagnostic> {
        let file = self.scope.file;
        let known = self.infer.resolve_shallow(ty);
        let (parts, types) = match (written, &known) {
            (syn::Pat::Wild(_), _) => return Ok(Pattern::Ignore),
            (syn::Pat::Paren(inner), _) => return self.try_pattern(&inner.pat, ty),
            (syn::Pat::Reference(inner), _) if inner.mutability.is_none() => return self.try_pattern(&inner.pat, ty),
            (syn::Pat::Ident(binding), _) if binding.by_ref.is_none() && binding.subpat.is_none() => {
                let name = name_of(&binding.ident);
                let span = self.at(binding.ident.span());
                return Ok(Pattern::Bind(self.declare(&name, ty.clone(), span, binding.mutability.is_some())));
            }
            (syn::Pat::Struct(fields), _) => return self.struct_pattern(fields, ty),
            (syn::Pat::Tuple(tuple), Type::Tuple(types)) => (&tuple.elems, Some(types.to_vec())),
            (syn::Pat::Slice(array), Type::Array(element, n)) => (&array.elems, Some(vec![(**element).clone(); *n])),
            (syn::Pat::TupleStruct(tuple), Type::Struct(item)) => {
                let named = self.checker.type_path(&tuple.path, &self.scope)?;
                if !self.infer.unify(ty, &named) {
                    self.report(self.mismatch(span_of(file, &tuple.path), ty, &named));
                }
                (&tuple.elems, Some(item.fields.iter().map(|(_, ty)| ty.clone()).collect()))
            }
            (syn::Pat::Tuple(syn::PatTuple { elems, .. }), _)
            | (syn::Pat::Slice(syn::PatSlice { elems, .. }), _)
            | (syn::Pat::TupleStruct(syn::PatTupleStruct { elems, .. }), _) => (elems, None),
            _ => {
                let error = Diagnostic::new(span_of(file, written), "this pattern is not supported here");
                return Err(error.help("use a name, `_`, or a tuple, array or struct of these"));
            }
        };
        let rest = parts.iter().position(|part| matches!(part, syn::Pat::Rest(_)));
        let named = parts.len() - usize::from(rest.is_some());
        let types = types.filter(|types| types.len() == named || (rest.is_some() && types.len() > named));
        if types.is_none() && !self.infer.is_error_or_never(ty) {
            let label =
                format!("expected `{}`, found a pattern of {}", self.infer.describe(ty), counted(named, "part"));
            self.report(Diagnostic::new(span_of(file, written), "mismatched types").label(label));
        }
        let types = types.unwrap_or(vec![if known == Type::Never { known } else { Type::Error }; named]);
        let mut patterns = Vec::new();
        for (index, part) in parts.iter().enumerate().filter(|(index, _)| Some(*index) != rest) {
            // The parts after a `..` are counted from the end.
            let position =
                if rest.is_some_and(|rest| index > rest) { types.len() + index - parts.len() } else { index };
            patterns.push((position, self.pattern(part, &types[position])));
        }
        Ok(Pattern::Parts(patterns))
    }

    fn struct_pattern(&mut self, written: &syn::PatStruct, ty: &Type) -> Result<Pattern, Diagnostic> {
        let named = self.checker.type_path(&written.path, &self.scope)?;
        if !self.infer.unify(ty, &named) {
            self.report(self.mismatch(span_of(self.scope.file, &written.path), ty, &named));
        }
        let mut patterns = Vec::new();
        for field in &written.fields {
            self.checker.validate_attributes(self.scope.file, &field.attrs);
            let member =
                (named != Type::Error).then(|| self.member(&named, &field.member).map_err(|error| self.report(error)));
            let Member { position, ty } =
                member.and_then(Result::ok).unwrap_or(Member { position: 0, ty: Type::Error });
            patterns.push((position, self.pattern(&field.pat, &ty)));
        }
        if written.rest.is_none() && named.fields().is_some_and(|fields| fields.len() > patterns.len()) {
            let error = Diagnostic::new(span_of(self.scope.file, written), "this pattern does not mention every field");
            self.report(error.help("end it with `..`"));
        }
        Ok(Pattern::Parts(patterns))
    }
}
