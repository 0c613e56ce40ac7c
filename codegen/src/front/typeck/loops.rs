//! Checking loops, labelled blocks, `break` and `continue`.
//!
//! `break` leaves a labelled block around its loop, and `continue` one around the loop's body. A `while` is a `loop`
//! that breaks when its condition fails.

use super::body::{BindingMode, Body, Typed};
use super::expr::Checked;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::front::syntax::name_of;
use crate::hir::{Expr, For, If, Kind, Labelled, Loop, Type};

/// A loop or a labelled block.
pub struct Breakable {
    name: Option<String>,
    keyword: Keyword,
    /// The label of the block that `break` leaves, once there is a `break`.
    break_label: Option<usize>,
    continue_label: Option<usize>,
    /// The type of the values that `break` has been given.
    ty: Type,
    hint: Option<Type>,
}

#[derive(Clone, Copy, PartialEq)]
enum Keyword {
    Block,
    Loop,
    /// These give no value.
    ForOrWhile,
}

impl Body<'_, '_> {
    pub fn labelled_block(&mut self, written: &syn::ExprBlock, hint: Option<Type>) -> Typed {
        if written.label.is_none() {
            return self.block(&written.block, hint);
        }
        self.breakable(written.label.as_ref(), Keyword::Block, hint.clone(), |body| body.block(&written.block, hint))
    }

    pub fn for_loop(&mut self, written: &syn::ExprForLoop) -> Typed {
        let source = self.expr(&written.expr);
        let is_range = matches!(*written.expr, syn::Expr::Range(_));
        let Typed { expr: iterator, ty } = self.iterated(source);
        let item = self.item_type(&ty).unwrap_or_else(|| {
            if !self.infer.is_error_or_never(&ty) {
                let title = format!("cannot iterate over `{}`", self.infer.describe(&ty));
                let help = "a `for` loop runs over a range such as `0..n`, an array, a slice, a `Vec` or an iterator";
                self.report(Diagnostic::new(iterator.span, title).help(help));
            }
            Type::Error
        });
        let span = self.at(written.for_token.span).to(iterator.span);
        self.breakable(written.label.as_ref(), Keyword::ForOrWhile, None, |body| {
            let ((pattern, block), assigned) = body.assigning(|body| {
                body.scoped(|body| {
                    let mode = if is_range { BindingMode::Value } else { BindingMode::ValueOrRef };
                    (body.pattern(&written.pat, &item, mode), body.loop_body(&written.body))
                })
            });
            Typed::new(Kind::For(Box::new(For { pattern, iterator, body: block, assigned })), span, Type::unit())
        })
    }

    pub fn while_loop(&mut self, written: &syn::ExprWhile) -> Typed {
        self.breakable(written.label.as_ref(), Keyword::ForOrWhile, None, |body| {
            let (iteration, assigned) = body.assigning(|body| {
                body.scoped(|body| {
                    let condition = body.condition(&written.cond);
                    let span = body.at(written.while_token.span).to(condition.span);
                    body.refuse_continue(span);
                    let (then, assigned) = body.assigning(|body| body.loop_body(&written.body));
                    let unit = Typed { expr: Expr::unit(span), ty: Type::unit() };
                    let otherwise = body.leave(body.breakables.len() - 1, unit, span).expr;
                    Expr { kind: Kind::If(Box::new(If { condition, then, otherwise, assigned })), span }
                })
            });
            let span = iteration.span;
            Typed::new(Kind::Loop(Box::new(Loop { body: iteration, assigned })), span, Type::Never)
        })
    }

    pub fn endless_loop(&mut self, written: &syn::ExprLoop, hint: Option<Type>) -> Typed {
        self.breakable(written.label.as_ref(), Keyword::Loop, hint, |body| {
            let (block, assigned) = body.assigning(|body| body.loop_body(&written.body));
            Typed::new(
                Kind::Loop(Box::new(Loop { body: block, assigned })),
                body.at(written.loop_token.span),
                Type::Never,
            )
        })
    }

    /// Checks a loop or a block, and puts a labelled block around it if a `break` leaves it.
    fn breakable(
        &mut self,
        label: Option<&syn::Label>,
        keyword: Keyword,
        hint: Option<Type>,
        check: impl FnOnce(&mut Self) -> Typed,
    ) -> Typed {
        let name = label.map(|label| name_of(&label.name.ident));
        self.breakables.push(Breakable {
            name,
            keyword,
            break_label: None,
            continue_label: None,
            ty: Type::Never,
            hint,
        });
        let (inner, assigned) = self.assigning(check);
        let Some(Breakable { break_label: Some(label), mut ty, .. }) = self.breakables.pop() else { return inner };
        let span = inner.expr.span;
        let body = self.join(&mut ty, inner);
        Typed::new(Kind::Labelled(Box::new(Labelled { label, body, assigned })), span, ty)
    }

    /// Checks the body of the innermost loop, and puts a labelled block around it if a `continue` leaves it.
    fn loop_body(&mut self, written: &syn::Block) -> Expr {
        let locals = self.locals.len();
        let mut initialized = Vec::new();
        let (block, assigned) =
            self.assigning(|body| body.alternative(&mut initialized, |body| body.block(written, None)));
        // The body may run again, so it cannot initialize an immutable local that is declared outside it.
        for assignment in initialized.into_iter().filter(|assignment| assignment.local < locals) {
            self.report(self.assigned_twice(assignment.local, assignment.span));
        }
        let body = self.coerce(block, &Type::unit());
        match self.breakables.last().and_then(|innermost| innermost.continue_label) {
            Some(label) => Expr { span: body.span, kind: Kind::Labelled(Box::new(Labelled { label, body, assigned })) },
            None => body,
        }
    }

    pub fn break_expression(&mut self, written: &syn::ExprBreak) -> Checked {
        let span = self.at(written.break_token.span);
        let target = self.target("break", written.label.as_ref(), span)?;
        let value = match &written.expr {
            Some(_) if self.breakables[target].keyword == Keyword::ForOrWhile => {
                let error = Diagnostic::new(span, "`break` with a value leaves only a `loop` or a labelled block");
                return Err(error.help("assign the value to a variable first"));
            }
            Some(value) => self.hinted(value, self.breakables[target].hint.clone()),
            None => Typed { expr: Expr::unit(span), ty: Type::unit() },
        };
        Ok(self.leave(target, value, span))
    }

    /// A `break` out of the breakable at this position.
    fn leave(&mut self, target: usize, value: Typed, span: Span) -> Typed {
        let mut ty = self.breakables[target].ty.clone();
        let value = self.join(&mut ty, value);
        self.breakables[target].ty = ty;
        self.labels += 1;
        let label = *self.breakables[target].break_label.get_or_insert(self.labels);
        Typed::new(Kind::Break(label, Box::new(value)), span, Type::Never)
    }

    pub fn continue_expression(&mut self, written: &syn::ExprContinue) -> Checked {
        let span = self.at(written.continue_token.span);
        let target = self.target("continue", written.label.as_ref(), span)?;
        if self.breakables[target].keyword == Keyword::Block {
            return Err(Diagnostic::new(span, "`continue` cannot name a block").help("leave the block with `break`"));
        }
        self.labels += 1;
        let label = *self.breakables[target].continue_label.get_or_insert(self.labels);
        Ok(Typed::new(Kind::Break(label, Box::new(Expr::unit(span))), span, Type::Never))
    }

    /// The position of the breakable that a `break` or a `continue` means.
    fn target(&self, keyword: &str, label: Option<&syn::Lifetime>, span: Span) -> Result<usize, Diagnostic> {
        let name = label.map(|label| name_of(&label.ident));
        let is_meant = |around: &Breakable| match name {
            Some(_) => around.name == name,
            None => around.keyword != Keyword::Block,
        };
        let position = self.breakables.iter().rposition(is_meant).ok_or_else(|| match &name {
            Some(name) => Diagnostic::new(span, format!("there is no label `'{name}` around this `{keyword}`")),
            None => Diagnostic::new(span, format!("`{keyword}` is outside any loop")),
        });
        position.map_err(|error| error.help("a closure or a function is left with `return`"))
    }

    /// The condition of a `while` is outside the block that `continue` leaves.
    fn refuse_continue(&mut self, span: Span) {
        if self.breakables.last_mut().and_then(|innermost| innermost.continue_label.take()).is_some() {
            self.report(Diagnostic::new(span, "the condition of a `while` cannot `continue`"));
        }
    }
}
