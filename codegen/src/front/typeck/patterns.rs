//! Checking patterns: those that bind, and those of `match`, which becomes a chain of `if`.

use super::body::{Body, Holds, Literal, Typed};
use super::counted;
use super::expr::Checked;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::Scalar;
use crate::front::syntax::{name_of, refusals, span_of};
use crate::graph::Compare;
use crate::hir::{Expr, If, Kind, Operator, Pattern, Type};

/// The values that an arm matches, as inclusive ranges.
type Ranges = Vec<(i128, i128)>;

impl Body<'_, '_> {
    /// Declares the names of a pattern that always matches.
    pub fn pattern(&mut self, written: &syn::Pat, ty: &Type) -> Pattern {
        self.try_pattern(written, ty).unwrap_or_else(|error| {
            self.report(error);
            Pattern::Ignore
        })
    }

    /// The same for a value that may be a reference, whose parts are references too unless the pattern has a `&`.
    pub fn pattern_holding(&mut self, written: &syn::Pat, ty: &Type, holds: Holds) -> Pattern {
        let first = self.locals.len();
        let pattern = self.pattern(written, ty);
        if !matches!(written, syn::Pat::Reference(_)) {
            self.locals[first..].iter_mut().for_each(|local| local.holds = holds);
        }
        pattern
    }

    fn try_pattern(&mut self, written: &syn::Pat, ty: &Type) -> Result<Pattern, Diagnostic> {
        let file = self.scope.file;
        let known = self.infer.known(ty);
        let (parts, types) = match (written, &known) {
            (syn::Pat::Wild(_), _) => return Ok(Pattern::Ignore),
            (syn::Pat::Paren(inner), _) => return self.try_pattern(&inner.pat, ty),
            (syn::Pat::Reference(inner), _) if inner.mutability.is_none() => return self.try_pattern(&inner.pat, ty),
            (syn::Pat::Ident(binding), _) if binding.by_ref.is_none() && binding.subpat.is_none() => {
                let (name, span) = (name_of(&binding.ident), self.at(binding.ident.span()));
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
        if types.is_none() && !self.infer.is_moot(ty) {
            let label =
                format!("expected `{}`, found a pattern of {}", self.infer.describe(ty), counted(named, "part"));
            self.report(Diagnostic::new(span_of(file, written), "mismatched types").label(label));
        }
        let types = types.unwrap_or(vec![if known == Type::Never { known } else { Type::Error }; named]);
        let mut patterns = Vec::new();
        for (index, part) in parts.iter().enumerate().filter(|(index, _)| Some(*index) != rest) {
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
            self.checker.vet(self.scope.file, &field.attrs);
            let member =
                (named != Type::Error).then(|| self.member(&named, &field.member).map_err(|error| self.report(error)));
            let (position, ty) = member.and_then(Result::ok).unwrap_or((0, Type::Error));
            patterns.push((position, self.pattern(&field.pat, &ty)));
        }
        if written.rest.is_none() && named.fields().is_some_and(|fields| fields.len() > patterns.len()) {
            let error = Diagnostic::new(span_of(self.scope.file, written), "this pattern does not mention every field");
            self.report(error.help("end it with `..`"));
        }
        Ok(Pattern::Parts(patterns))
    }

    pub fn choice(&mut self, choice: &syn::ExprMatch) -> Checked {
        let (subject, ty) = self.expr(&choice.expr);
        let at = subject.span;
        let Some(scalar) = self.infer.scalar(&ty).filter(|scalar| !scalar.is_float()) else {
            let error = |ty| Diagnostic::new(at, format!("cannot `match` on `{ty}`"));
            return self.refuse(&ty, |ty| error(ty).help("`match` takes an integer or a `bool`: use `if`"));
        };
        if choice.arms.len() > limits::NESTING {
            return Err(refusals::too_deep(self.at(choice.match_token.span)));
        }
        let (binding, subject) = self.temporary(subject, &ty);
        let (mut result, mut covered) = (Type::Never, Ranges::new());
        let (arms, assigned) = self.assigning(|body| {
            let mut given = Vec::new();
            let arm = |arm| body.scoped(|body| body.arm(arm, subject, &mut covered, &mut result, &mut given));
            let arms = choice.arms.iter().map(arm).collect::<Result<Vec<_>, _>>();
            body.given.extend(given);
            arms
        });
        let mut arms = arms?;
        covered.sort_unstable();
        let (least, greatest) = scalar.range();
        let gap = covered.iter().fold(least, |next, &(low, high)| if low <= next { next.max(high + 1) } else { next });
        // The last arm takes whatever is left.
        let (Some((_, mut chain)), true) = (arms.pop(), gap > greatest) else {
            let missing = crate::base::number::Number::integer(scalar, gap);
            let error = Diagnostic::new(at, format!("non-exhaustive patterns: `{missing}` is not covered"));
            return Err(error.help("end with an arm `_ => ..`"));
        };
        let span = self.at(choice.match_token.span).to(at);
        for (condition, then) in arms.into_iter().rev() {
            let branch = If { condition, then, otherwise: chain, assigned: assigned.clone() };
            chain = Expr { kind: Kind::If(Box::new(branch)), span };
        }
        Ok((Expr { kind: Kind::Block(vec![binding, chain]), span }, result))
    }

    /// The condition and the value of one arm.
    fn arm(
        &mut self,
        arm: &syn::Arm,
        subject: usize,
        covered: &mut Ranges,
        result: &mut Type,
        given: &mut Vec<(usize, Span)>,
    ) -> Result<(Expr, Expr), Diagnostic> {
        self.checker.vet(self.scope.file, &arm.attrs);
        let (written, guard) = match &arm.pat {
            syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let (span, ty) = (span_of(self.scope.file, written), self.locals[subject].ty.clone());
        let mut ranges = Ranges::new();
        let mut name = Pattern::Ignore;
        match written {
            syn::Pat::Ident(binding) if !self.is_constant(&binding.ident) => {
                match &binding.subpat {
                    Some((_, values)) => self.ranges(values, &ty, &mut ranges)?,
                    None => ranges.push((i128::MIN, i128::MAX - 1)),
                }
                let (text, at) = (name_of(&binding.ident), self.at(binding.ident.span()));
                name = Pattern::Bind(self.declare(&text, ty, at, binding.mutability.is_some()));
            }
            _ => self.ranges(written, &ty, &mut ranges)?,
        }
        let mut condition = self.exact(false.into(), span).0;
        let tests = ranges.iter().map(|&range| (Operator::Either, self.within(subject, range, span)));
        let mut links: Vec<_> = tests.collect();
        let mut bind = |value: Expr| {
            let Pattern::Bind(local) = &mut name else { return value };
            let subject = Some(Box::new(Expr { kind: Kind::Local(subject), span }));
            let binding = Expr { kind: Kind::Let(Pattern::Bind(*local), subject), span };
            Expr { span: value.span, kind: Kind::Block(vec![binding, value]) }
        };
        match guard {
            Some(guard) => {
                let guard = self.conditional(guard);
                links.push((Operator::Both, bind(self.coerce(guard, &Type::BOOL))));
            }
            None => covered.extend(ranges),
        }
        condition = Expr { kind: Kind::Chain(Box::new(condition), links), span };
        let value: Typed = self.alternative(given, |body| body.expr(&arm.body));
        Ok((condition, bind(self.join(result, value))))
    }

    /// Whether a name in a pattern is a constant's. One in capitals is taken for one: misspelled, it would match all.
    fn is_constant(&mut self, ident: &syn::Ident) -> bool {
        let name = name_of(ident);
        (name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase))
            || self.scope.generic(&name).is_some()
            || !matches!(self.checker.constant(&ident.clone().into(), &self.scope), Ok(None))
    }

    fn ranges(&mut self, written: &syn::Pat, ty: &Type, ranges: &mut Ranges) -> Result<(), Diagnostic> {
        let (least, greatest) = (i128::MIN, i128::MAX - 1);
        let span = span_of(self.scope.file, written);
        let unsupported = || {
            Diagnostic::new(span, "this pattern is not supported in `match`")
                .help("use an integer, a constant, a range such as `1..=3`, `a | b`, a name or `_`")
        };
        let is_bool = self.infer.scalar(ty) == Some(Scalar::Bool);
        let point = |value: i128| (value, value);
        let range = match written {
            syn::Pat::Wild(_) => (least, greatest),
            syn::Pat::Paren(inner) => return self.ranges(&inner.pat, ty, ranges),
            syn::Pat::Or(cases) => return cases.cases.iter().try_for_each(|case| self.ranges(case, ty, ranges)),
            syn::Pat::Lit(syn::PatLit { lit: syn::Lit::Bool(value), .. }) if is_bool => point(value.value.into()),
            _ if is_bool => return Err(Diagnostic::new(span, "mismatched types").label("expected `true` or `false`")),
            syn::Pat::Lit(literal) => point(self.checker.integer(&syn::parse_quote!(#literal), &self.scope)?),
            syn::Pat::Path(path) => point(self.checker.integer(&syn::parse_quote!(#path), &self.scope)?),
            syn::Pat::Ident(syn::PatIdent { ident, subpat: None, .. }) => {
                point(self.checker.integer(&syn::parse_quote!(#ident), &self.scope)?)
            }
            syn::Pat::Range(range) => {
                let mut bound =
                    |end: &Option<Box<syn::Expr>>| end.as_ref().map(|end| self.checker.integer(end, &self.scope));
                let (low, high) = (bound(&range.start).transpose()?, bound(&range.end).transpose()?);
                let open = i128::from(matches!(range.limits, syn::RangeLimits::HalfOpen(_)));
                (low.unwrap_or(least), high.map_or(greatest, |high| high.saturating_sub(open)))
            }
            _ => return Err(unsupported()),
        };
        if range.0 > range.1 || range.1 > greatest {
            return Err(Diagnostic::new(span, "this pattern matches nothing"));
        }
        ranges.push(range);
        Ok(())
    }

    /// `low <= subject && subject <= high`, without an end that is open.
    fn within(&mut self, subject: usize, (low, high): (i128, i128), span: Span) -> Expr {
        let bounds = match (low, high) {
            _ if low == high => vec![(Compare::Eq, low)],
            _ => [(Compare::Ge, low), (Compare::Le, high)]
                .into_iter()
                .filter(|b| b.1.unsigned_abs() >> 126 == 0)
                .collect(),
        };
        let ty = self.locals[subject].ty.clone();
        let mut test = |(op, bound)| {
            let bound = self.literal(Literal::Integer(bound), ty.clone(), span).0;
            let subject = Box::new(Expr { kind: Kind::Local(subject), span });
            (Operator::Both, Expr { kind: Kind::Chain(subject, vec![(Operator::Compare(op), bound)]), span })
        };
        let tests = bounds.into_iter().map(&mut test).collect();
        Expr { kind: Kind::Chain(Box::new(self.exact(true.into(), span).0), tests), span }
    }
}
