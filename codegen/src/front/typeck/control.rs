//! Checking blocks, `let`, `if`, `for`, `return` and `assert!`.

use syn::punctuated::Punctuated;

use super::body::{BindingMode, Body, DiscardedValue, Typed};
use super::expr::Checked;
use super::imports::Imports;
use super::infer::Family;
use super::mismatch::missing_else;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::{attributes, name_of, parse, refusals, span_of};
use crate::hir::{Expr, For, If, Kind, Type};

impl Body<'_, '_> {
    pub fn block(&mut self, block: &syn::Block) -> Typed {
        self.scoped(|body| {
            // An item is visible before its declaration.
            body.inner_items(block);
            let mut statements = body.local_constants(block);
            let mut value = None;
            let mut diverges = false;
            for (position, statement) in block.stmts.iter().enumerate() {
                let checked = match statement {
                    syn::Stmt::Local(local) => body.let_statement(local),
                    syn::Stmt::Expr(expr, _) => Ok(body.expr(expr)),
                    syn::Stmt::Macro(call) => {
                        body.checker.validate_attributes(body.scope.file, &call.attrs);
                        body.macro_call(&call.mac)
                    }
                    syn::Stmt::Item(_) => continue,
                };
                // Without a semicolon, the statement keeps its value.
                let is_value = matches!(
                    statement,
                    syn::Stmt::Expr(_, None) | syn::Stmt::Macro(syn::StmtMacro { semi_token: None, .. })
                );
                let Ok(Typed { expr, ty }) = checked.map_err(|error| body.report(error)) else {
                    diverges = true;
                    continue;
                };
                diverges |= body.infer.is_error_or_never(&ty);
                let is_last = position + 1 == block.stmts.len();
                match statement {
                    _ if is_last && is_value => value = Some(ty),
                    syn::Stmt::Expr(_, Some(semicolon)) if is_last && ty != Type::unit() && !diverges => {
                        let closing_brace = body.at(block.brace_token.span.close());
                        body.discarded.push(DiscardedValue { closing_brace, semicolon: body.at(semicolon.span), ty });
                    }
                    _ if is_value && !body.infer.unify(&ty, &Type::unit()) => {
                        let error = Diagnostic::new(expr.span, "the value of this statement is not used");
                        body.report(error.help("leave the function with `return`, or keep the value with `let`"));
                    }
                    _ => {}
                }
                statements.push(expr);
            }
            let span = body.at(block.brace_token.span.join());
            if value.is_none() {
                statements.push(Expr::unit(body.at(block.brace_token.span.close())));
            }
            let ty = value.unwrap_or(if diverges { Type::Never } else { Type::unit() });
            Typed::new(Kind::Block(statements), span, ty)
        })
    }

    /// Takes in the `use` items of a block, and refuses any other item but `const`.
    fn inner_items(&mut self, block: &syn::Block) {
        let file = self.scope.file;
        let mut imports = Imports::default();
        for statement in &block.stmts {
            let syn::Stmt::Item(item) = statement else { continue };
            self.checker.validate_attributes(file, attributes::of_item(item));
            match item {
                syn::Item::Const(_) => {}
                syn::Item::Use(item) => imports.add(item),
                _ => self.report(refusals::inner_item(file, item)),
            }
            // An inner function was refused above. Declaring its name keeps each call from being one more error.
            if let syn::Item::Fn(function) = item {
                self.declare(&name_of(&function.sig.ident), Type::Error, self.at(function.sig.ident.span()), false);
            }
        }
        self.imports.push(imports);
    }

    fn let_statement(&mut self, local: &syn::Local) -> Checked {
        self.checker.validate_attributes(self.scope.file, &local.attrs);
        let span = self.at(local.let_token.span).to(self.at(local.semi_token.span));
        let (written, annotation) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(self.checker.resolve(&typed.ty, &self.scope))),
            pattern => (pattern, None),
        };
        if let Some((keyword, _)) = local.init.as_ref().and_then(|init| init.diverge.as_ref()) {
            let error = Diagnostic::new(self.at(keyword.span), "`let .. else` is not supported in declarations");
            self.report(error.help("use `if` and `return`"));
        }
        let mut value = None;
        let ty = match (&local.init, annotation) {
            (Some(init), Some(ty)) => {
                value = Some(self.expect(&init.expr, &ty));
                ty
            }
            (Some(init), None) => {
                let checked = self.expr(&init.expr);
                value = Some(checked.expr);
                checked.ty
            }
            (None, annotation) => annotation.unwrap_or_else(|| self.infer.fresh(Family::Any)),
        };
        let mut mode = local.init.as_ref().map_or(BindingMode::Value, |init| self.binding_mode(&init.expr));
        if matches!(&local.pat, syn::Pat::Type(typed) if matches!(*typed.ty, syn::Type::Reference(_))) {
            mode = BindingMode::Ref;
        }
        if mode == BindingMode::RefMut {
            let error = Diagnostic::new(span, "a `&mut` parameter cannot be given a second name");
            self.report(error.help("use the parameter itself, or copy its value with `*`"));
        }
        let first = self.locals.len();
        let pattern = self.pattern_with_mode(written, &ty, mode);
        self.refuse_repeated_names(first);
        for declared in &mut self.locals[first..] {
            declared.deferred = value.is_none();
        }
        let ty = if ty == Type::Never { ty } else { Type::unit() };
        Ok(Typed::new(Kind::Let(pattern, value.map(Box::new)), span, ty))
    }

    pub fn if_expression(&mut self, branch: &syn::ExprIf) -> Typed {
        let keyword = self.at(branch.if_token.span);
        let condition = if let syn::Expr::Assign(assign) = &*branch.cond {
            let error = Diagnostic::new(self.at(assign.eq_token.span), "an assignment is not a condition");
            self.report(error.help("compare with `==`"));
            Expr::unit(keyword)
        } else {
            self.expect(&branch.cond, &Type::BOOL)
        };
        let ((then, otherwise), assigned) = self.assigning(|body| {
            let mut initialized = Vec::new();
            let then = body.alternative(&mut initialized, |body| body.block(&branch.then_branch));
            let otherwise =
                branch.else_branch.as_ref().map(|(_, side)| body.alternative(&mut initialized, |body| body.expr(side)));
            body.initialized.extend(initialized);
            (then, otherwise)
        });
        let Typed { expr: then, mut ty } = then;
        let span = keyword.to(otherwise.as_ref().map_or(then.span, |otherwise| otherwise.expr.span));
        let otherwise = match otherwise {
            // Only the `else` has a value, so the mistake is in the first side.
            Some(otherwise) if ty == Type::unit() && !self.infer.unify(&ty, &otherwise.ty) => {
                let error = self.no_value(&then, &otherwise.ty);
                self.report(error);
                ty = Type::Error;
                otherwise.expr
            }
            Some(otherwise) => self.join(&mut ty, otherwise),
            None if self.infer.unify(&ty, &Type::unit()) => {
                ty = Type::unit();
                Expr::unit(span)
            }
            None => {
                self.report(missing_else(span).help("a value needs an `else`; to leave early, write `return`"));
                ty = Type::Error;
                Expr::unit(span)
            }
        };
        Typed::new(Kind::If(Box::new(If { condition, then, otherwise, assigned })), span, ty)
    }

    /// Requires one more side of an `if` or a `match` to have `ty`, the type of the sides so far, and updates that
    /// type.
    pub fn join(&mut self, ty: &mut Type, side: Typed) -> Expr {
        if self.infer.is_error_or_never(ty) {
            *ty = side.ty.clone();
        }
        let errors = self.checker.errors.len();
        let side = self.coerce(side, ty);
        if self.checker.errors.len() > errors {
            *ty = Type::Error;
        }
        side
    }

    pub fn for_loop(&mut self, written: &syn::ExprForLoop) -> Checked {
        let mut range = &*written.expr;
        let mut reversed = false;
        loop {
            match range {
                syn::Expr::Paren(inner) => range = &inner.expr,
                syn::Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => {
                    range = &call.receiver;
                    reversed = !reversed;
                }
                _ => break,
            }
        }
        let syn::Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) = range else {
            let error = Diagnostic::new(refusals::locate(self.scope.file, range), "a `for` loop runs over a range");
            return Err(error.help("write `for i in 0..x.len()` and use `x[i]`; `a..=b` and `(a..b).rev()` work too"));
        };
        let Typed { expr: start, mut ty } = self.expr(start);
        let end = self.expr(end);
        // In `0..2.5` the mistake to report is the float, and not that the two ends differ.
        let end = if self.infer.scalar(&end.ty).is_some_and(Scalar::is_float) {
            ty = end.ty;
            end.expr
        } else {
            self.join(&mut ty, end)
        };
        if !self.infer.scalar(&ty).is_some_and(Scalar::is_integer) && !self.infer.is_error_or_never(&ty) {
            let title = format!("cannot count through a range of `{}`", self.infer.describe(&ty));
            let error = Diagnostic::new(start.span.to(end.span), title);
            self.report(error.help("count with an integer, and convert it with `as f64`"));
            ty = Type::Error;
        }
        let ((pattern, body), assigned) = self.assigning(|body| {
            body.scoped(|body| {
                let pattern = body.pattern(&written.pat, &ty);
                let locals = body.locals.len();
                let mut initialized = Vec::new();
                let block = body.alternative(&mut initialized, |body| body.block(&written.body));
                // The body may run again, so it cannot initialize an immutable local that is declared outside it.
                for assignment in initialized.into_iter().filter(|assignment| assignment.local < locals) {
                    body.report(body.assigned_twice(assignment.local, assignment.span));
                }
                (pattern, body.coerce(block, &Type::unit()))
            })
        });
        let span = self.at(written.for_token.span).to(end.span);
        let inclusive = matches!(limits, syn::RangeLimits::Closed(_));
        let kind = Kind::For(Box::new(For { pattern, start, end, inclusive, reversed, body, assigned }));
        Ok(Typed::new(kind, span, Type::unit()))
    }

    pub fn return_expression(&mut self, written: &syn::ExprReturn) -> Checked {
        let keyword = self.at(written.return_token.span);
        if self.constant_from.is_some() {
            return Err(Diagnostic::new(keyword, "a constant cannot `return`"));
        }
        let value = match &written.expr {
            Some(value) => self.expr(value),
            None => Typed { expr: Expr::unit(keyword), ty: Type::unit() },
        };
        let value = self.coerce(value, &self.result.clone());
        Ok(Typed { expr: Expr { span: keyword.to(value.span), kind: Kind::Return(Box::new(value)) }, ty: Type::Never })
    }

    /// Checks a call of a macro, which must be `assert!` or `vec!`.
    pub fn macro_call(&mut self, call: &syn::Macro) -> Checked {
        let file = self.scope.file;
        let name = call.path.segments.last().map(|last| name_of(&last.ident)).unwrap_or_default();
        let name_span = span_of(file, &call.path).to(self.at(call.bang_token.span));
        match &*name {
            "assert" => self.assertion(call, name_span),
            "vec" => self.vec_macro(call, name_span),
            _ => Err(refusals::other_macro(&name, name_span)),
        }
    }

    fn assertion(&mut self, call: &syn::Macro, name_span: Span) -> Checked {
        let file = self.scope.file;
        let arguments = call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated);
        let arguments = arguments.map_err(|error| parse::syntax_error(file, &error))?;
        let Some(condition) = arguments.first() else {
            return Err(Diagnostic::new(name_span, "`assert!` needs a condition"));
        };
        let condition = self.expect(condition, &Type::BOOL);
        let message = match arguments.get(1) {
            None => {
                let written = self.checker.sources[file].text.get(condition.span.bytes()).unwrap_or_default();
                format!("assertion failed: {}", written.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            Some(message) => fixed_text(message)
                .filter(|_| arguments.len() == 2)
                .ok_or_else(|| not_fixed_text(refusals::locate(file, message)))?,
        };
        Ok(Typed {
            expr: Expr { span: name_span.to(condition.span), kind: Kind::Assert(Box::new(condition), message) },
            ty: Type::unit(),
        })
    }
}

/// The text of a format string that has no placeholders.
fn fixed_text(message: &syn::Expr) -> Option<String> {
    let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) = message else { return None };
    let text = text.value();
    let plain = !text.replace("{{", "").replace("}}", "").contains(['{', '}']);
    plain.then(|| text.replace("{{", "{").replace("}}", "}"))
}

fn not_fixed_text(span: Span) -> Diagnostic {
    Diagnostic::new(span, "the message of `assert!` must be plain text")
        .help("leave the values out: the error names the row, where the caller can look them up")
}
