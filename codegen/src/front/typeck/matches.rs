//! Checking `match`, which takes an integer or a `bool`, and becomes a chain of `if`.

use super::body::{Body, Initialization, Typed};
use super::expr::{Checked, Temporary};
use super::finish::Literal;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::{Number, Scalar};
use crate::front::syntax::{name_of, refusals, span_of};
use crate::graph::Compare;
use crate::hir::{Expr, If, Kind, Operator, Pattern, Type};

/// The values from `low` to `high`, both included.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Interval {
    low: i128,
    high: i128,
}

impl Interval {
    /// What `_` matches. It stops one short of the greatest `i128`, so that `high + 1` never overflows.
    const ALL: Interval = Interval { low: i128::MIN, high: i128::MAX - 1 };
    /// A bound of at least this magnitude stands for an open end. No type of the language comes near it.
    const OPEN_END: u128 = 1 << 126;

    fn point(value: i128) -> Interval {
        Interval { low: value, high: value }
    }
}

/// What the arms of a `match` have shown so far.
struct Match {
    /// The local that holds the value being matched.
    subject: usize,
    /// The values that some arm without an `if` matches.
    covered: Vec<Interval>,
    /// The type of the arms' values.
    ty: Type,
    /// The locals to which some arm gives their first value.
    initialized: Vec<Initialization>,
}

struct Arm {
    condition: Expr,
    value: Expr,
}

impl Body<'_, '_> {
    pub fn match_expression(&mut self, written: &syn::ExprMatch) -> Checked {
        let Typed { expr: subject, ty } = self.expr(&written.expr);
        let subject_span = subject.span;
        let Some(scalar) = self.infer.scalar(&ty).filter(|scalar| !scalar.is_float()) else {
            let error = |ty| Diagnostic::new(subject_span, format!("cannot `match` on `{ty}`"));
            return self.refuse(&ty, |ty| error(ty).help("`match` takes an integer or a `bool`: use `if`"));
        };
        if written.arms.len() > limits::NESTING {
            return Err(refusals::too_deep(self.at(written.match_token.span)));
        }
        let Temporary { binding, local } = self.temporary(subject, &ty);
        let mut state = Match { subject: local, covered: Vec::new(), ty: Type::Never, initialized: Vec::new() };
        let (arms, assigned) = self.assigning(|body| {
            let arm = |arm| body.scoped(|body| body.arm(arm, &mut state));
            written.arms.iter().map(arm).collect::<Result<Vec<Arm>, _>>()
        });
        self.initialized.extend(state.initialized);
        let mut arms = arms?;
        let (least, greatest) = scalar.range();
        let uncovered = first_uncovered(state.covered, least);
        let Some(last) = arms.pop().filter(|_| uncovered > greatest) else {
            let title = format!("non-exhaustive patterns: `{}` is not covered", Number::integer(scalar, uncovered));
            return Err(Diagnostic::new(subject_span, title).help("end with an arm `_ => ..`"));
        };
        let span = self.at(written.match_token.span).to(subject_span);
        // The arms cover every value, so the last needs no condition.
        let mut chain = last.value;
        for Arm { condition, value } in arms.into_iter().rev() {
            let branch = If { condition, then: value, otherwise: chain, assigned: assigned.clone() };
            chain = Expr { kind: Kind::If(Box::new(branch)), span };
        }
        Ok(Typed::new(Kind::Block(vec![binding, chain]), span, state.ty))
    }

    fn arm(&mut self, arm: &syn::Arm, state: &mut Match) -> Result<Arm, Diagnostic> {
        self.checker.validate_attributes(self.scope.file, &arm.attrs);
        let (pattern, extra_condition) = match &arm.pat {
            syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let span = span_of(self.scope.file, pattern);
        let subject = state.subject;
        let ty = self.locals[subject].ty.clone();
        let mut intervals = Vec::new();
        // The local that the pattern declares, as `n` and `n @ 1..=3` do.
        let mut declared = None;
        match pattern {
            syn::Pat::Ident(binding) if !self.is_constant(&binding.ident) => {
                match &binding.subpat {
                    Some((_, values)) => self.add_intervals(values, &ty, &mut intervals)?,
                    None => intervals.push(Interval::ALL),
                }
                let name_span = self.at(binding.ident.span());
                declared = Some(self.declare(&name_of(&binding.ident), ty, name_span, binding.mutability.is_some()));
            }
            _ => self.add_intervals(pattern, &ty, &mut intervals)?,
        }
        // Makes `value` into `{ let n = subject; value }`.
        let bind = |value: Expr| {
            let Some(local) = declared else { return value };
            let subject = Some(Box::new(Expr { kind: Kind::Local(subject), span }));
            let binding = Expr { kind: Kind::Let(Pattern::Bind(local), subject), span };
            Expr { span: value.span, kind: Kind::Block(vec![binding, value]) }
        };
        // The condition is `(false || in one interval || in the next ..) && the arm's own condition`.
        let start = self.exact(false.into(), span).expr;
        let mut links: Vec<_> =
            intervals.iter().map(|&interval| (Operator::Either, self.within(subject, interval, span))).collect();
        match extra_condition {
            Some(written) => {
                let checked = self.conditional(written);
                links.push((Operator::Both, bind(self.coerce(checked, &Type::BOOL))));
            }
            None => state.covered.extend(intervals),
        }
        let condition = Expr { kind: Kind::Chain(Box::new(start), links), span };
        let value = self.alternative(&mut state.initialized, |body| body.expr(&arm.body));
        Ok(Arm { condition, value: bind(self.join(&mut state.ty, value)) })
    }

    /// Whether a name in a pattern means a constant, and does not declare a local.
    ///
    /// A name in capitals always counts as a constant. Otherwise a misspelled one would silently match every value.
    fn is_constant(&mut self, ident: &syn::Ident) -> bool {
        let name = name_of(ident);
        (name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase))
            || self.scope.generic(&name).is_some()
            || !matches!(self.checker.constant(&ident.clone().into(), &self.scope), Ok(None))
    }

    /// Adds the values that a pattern matches to `intervals`.
    fn add_intervals(
        &mut self,
        written: &syn::Pat,
        ty: &Type,
        intervals: &mut Vec<Interval>,
    ) -> Result<(), Diagnostic> {
        let span = span_of(self.scope.file, written);
        let is_bool = self.infer.scalar(ty) == Some(Scalar::Bool);
        let mut integer = |written: &syn::Expr| self.checker.integer(written, &self.scope);
        let interval = match written {
            syn::Pat::Wild(_) => Interval::ALL,
            syn::Pat::Paren(inner) => return self.add_intervals(&inner.pat, ty, intervals),
            syn::Pat::Or(or) => return or.cases.iter().try_for_each(|case| self.add_intervals(case, ty, intervals)),
            syn::Pat::Lit(syn::PatLit { lit: syn::Lit::Bool(value), .. }) if is_bool => {
                Interval::point(value.value.into())
            }
            _ if is_bool => return Err(Diagnostic::new(span, "mismatched types").label("expected `true` or `false`")),
            syn::Pat::Lit(literal) => Interval::point(integer(&syn::parse_quote!(#literal))?),
            syn::Pat::Path(path) => Interval::point(integer(&syn::parse_quote!(#path))?),
            syn::Pat::Ident(syn::PatIdent { ident, subpat: None, .. }) => {
                Interval::point(integer(&syn::parse_quote!(#ident))?)
            }
            syn::Pat::Range(range) => {
                let mut interval = Interval::ALL;
                if let Some(start) = &range.start {
                    interval.low = integer(start)?;
                }
                if let Some(end) = &range.end {
                    let excludes_end = matches!(range.limits, syn::RangeLimits::HalfOpen(_));
                    interval.high = integer(end)?.saturating_sub(excludes_end.into());
                }
                interval
            }
            _ => {
                let error = Diagnostic::new(span, "this pattern is not supported in `match`");
                return Err(error.help("use an integer, a constant, a range such as `1..=3`, `a | b`, a name or `_`"));
            }
        };
        if interval.low > interval.high || interval.high > Interval::ALL.high {
            return Err(Diagnostic::new(span, "this pattern matches nothing"));
        }
        intervals.push(interval);
        Ok(())
    }

    /// The condition `true && subject >= low && subject <= high`, without the test for an end that is open.
    fn within(&mut self, subject: usize, interval: Interval, span: Span) -> Expr {
        let Interval { low, high } = interval;
        let bounds = if low == high {
            vec![(Compare::Eq, low)]
        } else {
            let ends = [(Compare::Ge, low), (Compare::Le, high)];
            ends.into_iter().filter(|(_, bound)| bound.unsigned_abs() < Interval::OPEN_END).collect()
        };
        let ty = self.locals[subject].ty.clone();
        let mut tests = Vec::new();
        for (comparison, bound) in bounds {
            let bound = self.literal(Literal::Integer(bound), ty.clone(), span).expr;
            let subject = Box::new(Expr { kind: Kind::Local(subject), span });
            let test = Expr { kind: Kind::Chain(subject, vec![(Operator::Compare(comparison), bound)]), span };
            tests.push((Operator::Both, test));
        }
        Expr { kind: Kind::Chain(Box::new(self.exact(true.into(), span).expr), tests), span }
    }
}

/// The first value from `least` on that is in none of the intervals.
fn first_uncovered(mut covered: Vec<Interval>, least: i128) -> i128 {
    covered.sort_unstable();
    covered.iter().fold(least, |next, interval| if interval.low <= next { next.max(interval.high + 1) } else { next })
}
