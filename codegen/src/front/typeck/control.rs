//! Checking blocks, `let`, `if` and `return`.

use super::body::{BindingMode, Body, DiscardedValue, Typed};
use super::expr::Checked;
use super::imports::Imports;
use super::infer::Family;
use super::mismatch::missing_else;
use crate::base::diagnostic::Diagnostic;
use crate::front::syntax::{attributes, name_of, refusals};
use crate::hir::{Expr, If, Kind, Type};

impl Body<'_, '_> {
    pub fn block(&mut self, block: &syn::Block, hint: Option<Type>) -> Typed {
        self.scoped(|body| {
            // An item is visible before its declaration.
            body.inner_items(block);
            let mut statements = body.local_constants(block);
            let mut value = None;
            let mut diverges = false;
            for (position, statement) in block.stmts.iter().enumerate() {
                let is_last = position + 1 == block.stmts.len();
                let checked = match statement {
                    syn::Stmt::Local(local) => body.let_statement(local),
                    syn::Stmt::Expr(expr, None) if is_last => Ok(body.hinted(expr, hint.clone())),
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
            // An inner item was refused above. Declaring its name keeps each call from being one more error.
            if let syn::Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
            | syn::Item::Static(syn::ItemStatic { ident, .. })
            | syn::Item::Struct(syn::ItemStruct { ident, .. }) = item
            {
                self.declare(&name_of(ident), Type::Error, self.at(ident.span()), false);
            }
        }
        self.imports.push(imports);
    }

    fn let_statement(&mut self, local: &syn::Local) -> Checked {
        self.checker.validate_attributes(self.scope.file, &local.attrs);
        let span = self.at(local.let_token.span).to(self.at(local.semi_token.span));
        let (written, annotation) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(self.resolve(&typed.ty))),
            pattern => (pattern, None),
        };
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
        if let Some((_, otherwise)) = local.init.as_ref().and_then(|init| init.diverge.as_ref())
            && let Some(expr) = value
        {
            return Ok(self.let_else(written, Typed { expr, ty }, otherwise, span));
        }
        let first = self.locals.len();
        let pattern = self.pattern(written, &ty, mode);
        self.refuse_repeated_names(first);
        for declared in &mut self.locals[first..] {
            declared.deferred = value.is_none();
        }
        let ty = if ty == Type::Never { ty } else { Type::unit() };
        Ok(Typed::new(Kind::Let(pattern, value.map(Box::new)), span, ty))
    }

    /// The condition of an `if` or a `while`. The names that its `let`s bind stay in scope.
    pub fn condition(&mut self, written: &syn::Expr) -> Expr {
        let syn::Expr::Assign(assign) = written else { return self.expect(written, &Type::BOOL) };
        let span = self.at(assign.eq_token.span);
        self.report(Diagnostic::new(span, "an assignment is not a condition").help("compare with `==`"));
        Expr::unit(span)
    }

    pub fn if_expression(&mut self, branch: &syn::ExprIf, hint: Option<Type>) -> Typed {
        let keyword = self.at(branch.if_token.span);
        let mut initialized = Vec::new();
        let (condition, (then, mut assigned)) = self.scoped(|body| {
            let condition = body.condition(&branch.cond);
            let then = |body: &mut Self| body.block(&branch.then_branch, hint.clone());
            (condition, body.assigning(|body| body.alternative(&mut initialized, then)))
        });
        let hint = hint.or(Some(then.ty.clone()));
        let (otherwise, assigned_otherwise) = self.assigning(|body| {
            let (_, side) = branch.else_branch.as_ref()?;
            Some(body.alternative(&mut initialized, |body| body.hinted(side, hint)))
        });
        self.initialized.extend(initialized);
        assigned.extend(assigned_otherwise);
        assigned.sort_unstable();
        assigned.dedup();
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

    pub fn return_expression(&mut self, written: &syn::ExprReturn) -> Checked {
        let keyword = self.at(written.return_token.span);
        if self.constant_from.is_some() {
            return Err(Diagnostic::new(keyword, "a constant cannot `return`"));
        }
        let value = match &written.expr {
            Some(value) => self.hinted(value, Some(self.result.clone())),
            None => Typed { expr: Expr::unit(keyword), ty: Type::unit() },
        };
        let value = self.coerce(value, &self.result.clone());
        Ok(Typed { expr: Expr { span: keyword.to(value.span), kind: Kind::Return(Box::new(value)) }, ty: Type::Never })
    }
}
