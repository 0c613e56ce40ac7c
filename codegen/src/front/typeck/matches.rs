//! Checking `match`, `if let`, `let .. else`, `?` and `unwrap`. Each becomes `if`s whose conditions test patterns.

use super::body::{Body, Initialization, Typed};
use super::calls::{Arguments, WrittenCall};
use super::constructors::Shape;
use super::expr::{Checked, Temporary};
use super::infer::Family;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::front::syntax::{refusals, span_of};
use crate::hir::{Expr, If, Kind, Operator, Pattern, Struct, Type};

/// The position of `None` among the variants of `Option`.
const NONE: usize = 0;

/// What the arms of a `match` have shown so far.
struct Match {
    subject: Type,
    /// The type of the arms' values.
    ty: Type,
    hint: Option<Type>,
    /// The locals to which some arm gives their first value.
    initialized: Vec<Initialization>,
    /// Whether a pattern is in error, so that nothing can be said of what the arms cover.
    has_bad_pattern: bool,
}

struct Arm {
    pattern: Pattern,
    span: Span,
    guard: Option<Expr>,
    value: Expr,
}

impl Body<'_, '_> {
    pub fn match_expression(&mut self, written: &syn::ExprMatch, hint: Option<Type>) -> Checked {
        let Typed { expr: subject, ty } = self.subject(&written.expr);
        let subject_span = subject.span;
        if written.arms.len() > limits::NESTING {
            return Err(refusals::too_deep(self.at(written.match_token.span)));
        }
        let Temporary { binding, local } = self.temporary(subject, &ty);
        let mut state = Match { subject: ty, ty: Type::Never, hint, initialized: Vec::new(), has_bad_pattern: false };
        let (mut arms, assigned) = self.assigning(|body| {
            written.arms.iter().map(|arm| body.scoped(|body| body.arm(arm, &mut state))).collect::<Vec<Arm>>()
        });
        self.initialized.extend(state.initialized);
        let span = self.at(written.match_token.span).to(subject_span);
        let unguarded: Vec<&Pattern> = arms.iter().filter(|arm| arm.guard.is_none()).map(|arm| &arm.pattern).collect();
        if !state.has_bad_pattern
            && let Some(value) = self.uncovered(&unguarded, &state.subject, span)?
        {
            let error = Diagnostic::new(subject_span, format!("non-exhaustive patterns: `{value}` is not covered"));
            return Err(error.help("end with an arm `_ => ..`"));
        }
        // No value gets past the last arm without a guard, so that arm needs no test.
        arms.truncate(arms.iter().rposition(|arm| arm.guard.is_none()).map_or(0, |last| last + 1));
        let Some(last) = arms.pop() else { return Ok(Typed::error(span)) };
        let read = |span| Box::new(Expr { kind: Kind::Local(local), span });
        let bind = Expr { kind: Kind::Let(last.pattern, Some(read(last.span))), span: last.span };
        let mut chain = Expr { span: last.value.span, kind: Kind::Block(vec![bind, last.value]) };
        for arm in arms.into_iter().rev() {
            let condition = guarded(Kind::Matches(arm.pattern, read(arm.span)), arm.guard, arm.span);
            let branch = If { condition, then: arm.value, otherwise: chain, assigned: assigned.clone() };
            chain = Expr { kind: Kind::If(Box::new(branch)), span };
        }
        Ok(Typed::new(Kind::Block(vec![binding, chain]), span, state.ty))
    }

    /// Checks what patterns are matched against. Those for a `&mut` parameter can change its parts.
    fn subject(&mut self, written: &syn::Expr) -> Typed {
        let subject = self.expr(written);
        if self.infer.scalar(&subject.ty).is_some() { subject } else { self.reborrowed(subject) }
    }

    fn arm(&mut self, arm: &syn::Arm, state: &mut Match) -> Arm {
        self.checker.validate_attributes(self.scope.file, &arm.attrs);
        let (written, guard) = match &arm.pat {
            syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
            pattern => (pattern, None),
        };
        let errors = self.checker.errors.len();
        let pattern = self.refutable_pattern(written, &state.subject);
        state.has_bad_pattern |= self.checker.errors.len() > errors;
        let guard = guard.map(|guard| self.guard(guard));
        let hint = state.hint.clone().or(Some(state.ty.clone()));
        let value = self.alternative(&mut state.initialized, |body| body.hinted(&arm.body, hint));
        Arm { pattern, span: span_of(self.scope.file, written), guard, value: self.join(&mut state.ty, value) }
    }

    fn guard(&mut self, written: &syn::Expr) -> Expr {
        let checked = self.conditional(written);
        self.coerce(checked, &Type::BOOL)
    }

    /// The condition that `subject` matches a pattern, and that its `guard` holds.
    pub fn guarded_test(&mut self, pattern: Pattern, subject: Expr, guard: Option<&syn::Expr>, span: Span) -> Expr {
        guarded(Kind::Matches(pattern, Box::new(subject)), guard.map(|guard| self.guard(guard)), span)
    }

    /// `let pattern = value` in the condition of an `if` or a `while`.
    pub fn let_condition(&mut self, written: &syn::ExprLet) -> Typed {
        let subject = self.subject(&written.expr);
        let span = self.at(written.let_token.span).to(subject.expr.span);
        let pattern = self.refutable_pattern(&written.pat, &subject.ty);
        Typed::new(Kind::Matches(pattern, Box::new(subject.expr)), span, Type::BOOL)
    }

    /// `let pattern = subject else { otherwise };`.
    pub fn let_else(&mut self, pattern: &syn::Pat, subject: Typed, otherwise: &syn::Expr, span: Span) -> Typed {
        let (otherwise, assigned) =
            self.assigning(|body| body.alternative(&mut Vec::new(), |body| body.expr(otherwise)));
        if !self.infer.is_error_or_never(&otherwise.ty) {
            let error = Diagnostic::new(otherwise.expr.span, "the `else` of a `let` must not reach its end");
            self.report(error.help("end it with `return`, `break`, `continue` or `panic!`"));
        }
        let pattern = self.refutable_pattern(pattern, &subject.ty);
        let condition = Expr { kind: Kind::Matches(pattern, Box::new(subject.expr)), span };
        let branch = If { condition, then: Expr::unit(span), otherwise: otherwise.expr, assigned };
        Typed::new(Kind::If(Box::new(branch)), span, Type::unit())
    }

    /// `option?`.
    pub fn question_mark(&mut self, written: &syn::ExprTry) -> Checked {
        let option = self.value(&written.expr);
        let mark = self.at(written.question_token.span);
        let span = option.expr.span.to(mark);
        if self.checker.inside_option(&self.infer.resolve_shallow(&option.ty)).is_none() {
            return self.refuse(&option.ty, |ty| {
                Diagnostic::new(mark, format!("`?` takes an `Option`, and not `{ty}`"))
                    .help("refuse a bad row with `assert!`")
            });
        }
        let value = self.infer.fresh(Family::Any);
        let result = self.checker.option(value);
        let (true, Type::Struct(declared)) = (self.infer.unify(&self.result, &result), result) else {
            let error = Diagnostic::new(mark, "`?` needs a function or a closure that returns an `Option`");
            return Err(error.help("refuse the row with `unwrap()`, or say what `None` gives with `unwrap_or(..)`"));
        };
        let none = self.construct(&Shape { declared, variant: Some(NONE) }, Vec::new(), span)?.expr;
        Ok(self.value_or(option, Kind::Return(Box::new(none)), span))
    }

    /// `option.unwrap()` or `option.expect("message")`, which refuse the row for a `None`.
    pub fn unwrap(&mut self, option: Typed, arguments: &Arguments, call: WrittenCall) -> Checked {
        call.check_arity(usize::from(call.name == "expect"), arguments.len())?;
        let message = match arguments.first() {
            Some(message) => self.string(message)?,
            None => format!("`{}` is `None`", self.text(option.expr.span)),
        };
        Ok(self.value_or(option, Kind::Panic(message), call.span))
    }

    /// The value in an `Option`. For a `None` it runs `leave`, which does not come back.
    fn value_or(&mut self, option: Typed, leave: Kind, span: Span) -> Typed {
        let ty = self.checker.inside_option(&self.infer.resolve_shallow(&option.ty)).unwrap_or(Type::Error);
        let local = self.declare("", ty.clone(), span, false);
        let some = Pattern::Variant(true.into(), vec![(Struct::DISCRIMINANT + 1, Pattern::Bind(local))]);
        let at = |kind| Expr { kind, span };
        let condition = at(Kind::Matches(some, Box::new(option.expr)));
        let branch = If { condition, then: at(Kind::Local(local)), otherwise: at(leave), assigned: Vec::new() };
        Typed::new(Kind::If(Box::new(branch)), span, ty)
    }
}

/// `test && guard`.
fn guarded(test: Kind, guard: Option<Expr>, span: Span) -> Expr {
    let test = Expr { kind: test, span };
    match guard {
        Some(guard) => Expr { kind: Kind::Chain(Box::new(test), vec![(Operator::Both, guard)]), span },
        None => test,
    }
}
