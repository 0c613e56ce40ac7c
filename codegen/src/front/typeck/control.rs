//! Checking blocks, `let`, `if`, `for`, `return` and `assert!`.

use syn::punctuated::Punctuated;

use super::body::{Body, Holds, Typed};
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
            let (mut value, mut diverges) = (None, false);
            for (position, statement) in block.stmts.iter().enumerate() {
                let (checked, is_value) = match statement {
                    syn::Stmt::Local(local) => (body.binding(local), false),
                    syn::Stmt::Expr(expr, semicolon) => (Ok(body.expr(expr)), semicolon.is_none()),
                    syn::Stmt::Macro(call) => {
                        body.checker.vet(body.scope.file, &call.attrs);
                        (body.assertion(&call.mac), call.semi_token.is_none())
                    }
                    syn::Stmt::Item(_) => continue,
                };
                let Ok((expr, ty)) = checked.map_err(|error| body.report(error)) else {
                    diverges = true;
                    continue;
                };
                diverges |= body.infer.is_moot(&ty);
                match (statement, position + 1 == block.stmts.len()) {
                    (_, true) if is_value => value = Some(ty),
                    (syn::Stmt::Expr(_, Some(semicolon)), true) if ty != Type::unit() && !diverges => {
                        body.discarded.push((body.at(block.brace_token.span.close()), body.at(semicolon.span), ty));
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
            (Expr { kind: Kind::Block(statements), span }, ty)
        })
    }

    /// Takes in the `use` items of a block, and refuses any other item but `const`.
    fn inner_items(&mut self, block: &syn::Block) {
        let (file, mut imports) = (self.scope.file, Imports::default());
        for statement in &block.stmts {
            let syn::Stmt::Item(item) = statement else { continue };
            self.checker.vet(file, attributes::of_item(item));
            match item {
                syn::Item::Const(_) => {}
                syn::Item::Use(item) => imports.add(item),
                _ => self.report(refusals::inner_item(file, item)),
            }
            if let syn::Item::Fn(function) = item {
                self.declare(&name_of(&function.sig.ident), Type::Error, self.at(function.sig.ident.span()), false);
            }
        }
        self.imports.push(imports);
    }

    fn binding(&mut self, local: &syn::Local) -> Checked {
        self.checker.vet(self.scope.file, &local.attrs);
        let span = self.at(local.let_token.span).to(self.at(local.semi_token.span));
        let (written, annotation) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(self.checker.resolve(&typed.ty, &self.scope))),
            pattern => (pattern, None),
        };
        if let Some((keyword, _)) = local.init.as_ref().and_then(|init| init.diverge.as_ref()) {
            let error = Diagnostic::new(self.at(keyword.span), "`let .. else` is not supported in declarations");
            self.report(error.help("use `if` and `return`"));
        }
        let (value, ty) = match (&local.init, annotation) {
            (Some(init), Some(ty)) => (Some(self.expect(&init.expr, &ty)), ty),
            (Some(init), None) => {
                let (value, ty) = self.expr(&init.expr);
                (Some(value), ty)
            }
            (None, annotation) => (None, annotation.unwrap_or_else(|| self.infer.fresh(Family::Any))),
        };
        let mut holds = local.init.as_ref().map_or(Holds::Value, |init| self.holds(&init.expr));
        if matches!(&local.pat, syn::Pat::Type(typed) if matches!(*typed.ty, syn::Type::Reference(_))) {
            holds = Holds::Shared;
        }
        if holds == Holds::Unique {
            let error = Diagnostic::new(span, "a `&mut` parameter cannot be given a second name");
            self.report(error.help("use the parameter itself, or copy its value with `*`"));
        }
        let first = self.locals.len();
        let pattern = self.pattern_holding(written, &ty, holds);
        self.refuse_repeated_names(first);
        for declared in &mut self.locals[first..] {
            declared.deferred = value.is_none();
        }
        let ty = if ty == Type::Never { ty } else { Type::unit() };
        Ok((Expr { kind: Kind::Let(pattern, value.map(Box::new)), span }, ty))
    }

    pub fn branch(&mut self, branch: &syn::ExprIf) -> Typed {
        let keyword = self.at(branch.if_token.span);
        let condition = if let syn::Expr::Assign(assign) = &*branch.cond {
            let error = Diagnostic::new(self.at(assign.eq_token.span), "an assignment is not a condition");
            self.report(error.help("compare with `==`"));
            Expr::unit(keyword)
        } else {
            self.expect(&branch.cond, &Type::BOOL)
        };
        let ((then, otherwise), assigned) = self.assigning(|body| {
            let mut given = Vec::new();
            let then = body.alternative(&mut given, |body| body.block(&branch.then_branch));
            let otherwise =
                branch.else_branch.as_ref().map(|(_, side)| body.alternative(&mut given, |body| body.expr(side)));
            body.given.extend(given);
            (then, otherwise)
        });
        let (then, mut ty) = then;
        let span = keyword.to(otherwise.as_ref().map_or(then.span, |(otherwise, _)| otherwise.span));
        let otherwise = match otherwise {
            Some((otherwise, other)) if ty == Type::unit() && !self.infer.unify(&ty, &other) => {
                let error = self.no_value(&then, &other);
                self.report(error);
                ty = Type::Error;
                otherwise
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
        (Expr { kind: Kind::If(Box::new(If { condition, then, otherwise, assigned })), span }, ty)
    }

    /// Adds one more side to a choice whose type so far is `ty`.
    pub fn join(&mut self, ty: &mut Type, side: Typed) -> Expr {
        if self.infer.is_moot(ty) {
            *ty = side.1.clone();
        }
        let errors = self.checker.errors.len();
        let side = self.coerce(side, ty);
        if self.checker.errors.len() > errors {
            *ty = Type::Error;
        }
        side
    }

    pub fn repetition(&mut self, repetition: &syn::ExprForLoop) -> Checked {
        let (mut range, mut reversed) = (&*repetition.expr, false);
        loop {
            match range {
                syn::Expr::Paren(inner) => range = &inner.expr,
                syn::Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => {
                    (range, reversed) = (&call.receiver, !reversed);
                }
                _ => break,
            }
        }
        let syn::Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) = range else {
            let error = Diagnostic::new(refusals::locate(self.scope.file, range), "a `for` loop runs over a range");
            return Err(error.help("write `for i in 0..x.len()` and use `x[i]`; `a..=b` and `(a..b).rev()` work too"));
        };
        let (start, mut ty) = self.expr(start);
        let end = self.expr(end);
        let end = match self.infer.scalar(&end.1).is_some_and(Scalar::is_float) {
            true => {
                ty = end.1;
                end.0
            }
            false => self.join(&mut ty, end),
        };
        if !self.infer.scalar(&ty).is_some_and(Scalar::is_integer) && !self.infer.is_moot(&ty) {
            let title = format!("cannot count through a range of `{}`", self.infer.describe(&ty));
            let error = Diagnostic::new(start.span.to(end.span), title);
            self.report(error.help("count with an integer, and convert it with `as f64`"));
            ty = Type::Error;
        }
        let ((pattern, body), assigned) = self.assigning(|body| {
            body.scoped(|body| {
                let pattern = body.pattern(&repetition.pat, &ty);
                let (locals, mut given) = (body.locals.len(), Vec::new());
                let block = body.alternative(&mut given, |body| body.block(&repetition.body));
                for (local, at) in given.into_iter().filter(|&(local, _)| local < locals) {
                    body.report(body.assigned_twice(local, at));
                }
                (pattern, body.coerce(block, &Type::unit()))
            })
        });
        let span = self.at(repetition.for_token.span).to(end.span);
        let inclusive = matches!(limits, syn::RangeLimits::Closed(_));
        let kind = Kind::For(Box::new(For { pattern, start, end, inclusive, reversed, body, assigned }));
        Ok((Expr { kind, span }, Type::unit()))
    }

    pub fn exit(&mut self, exit: &syn::ExprReturn) -> Checked {
        let keyword = self.at(exit.return_token.span);
        if self.constant_from.is_some() {
            return Err(Diagnostic::new(keyword, "a constant cannot `return`"));
        }
        let value = exit.expr.as_ref().map_or((Expr::unit(keyword), Type::unit()), |value| self.expr(value));
        let value = self.coerce(value, &self.result.clone());
        Ok((Expr { span: keyword.to(value.span), kind: Kind::Return(Box::new(value)) }, Type::Never))
    }

    pub fn assertion(&mut self, call: &syn::Macro) -> Checked {
        let file = self.scope.file;
        let name = call.path.segments.last().map(|last| name_of(&last.ident)).unwrap_or_default();
        let head = span_of(file, &call.path).to(self.at(call.bang_token.span));
        if name != "assert" {
            return Err(refusals::other_macro(&name, head));
        }
        let arguments = call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated);
        let arguments = arguments.map_err(|error| parse::syntax_error(file, &error))?;
        let Some(condition) = arguments.first() else {
            return Err(Diagnostic::new(head, "`assert!` needs a condition"));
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
        Ok((Expr { span: head.to(condition.span), kind: Kind::Assert(Box::new(condition), message) }, Type::unit()))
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
