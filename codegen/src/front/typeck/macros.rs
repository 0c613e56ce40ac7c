//! Checking calls of macros.

use syn::parse::ParseStream;
use syn::punctuated::Punctuated;

use super::body::{Body, Typed};
use super::expr::Checked;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::front::syntax::{name_of, parse, refusals, span_of};
use crate::hir::{Kind, Type};

impl Body<'_, '_> {
    pub fn macro_call(&mut self, call: &syn::Macro) -> Checked {
        let file = self.scope.file;
        let name = call.path.segments.last().map(|last| name_of(&last.ident)).unwrap_or_default();
        let name_span = span_of(file, &call.path).to(self.at(call.bang_token.span));
        match &*name {
            "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                self.assertion(&name, call, name_span)
            }
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let message = self.message(&self.macro_arguments(call)?)?;
                let message = message.unwrap_or_else(|| format!("`{name}!` was reached"));
                Ok(Typed::new(Kind::Panic(message), name_span, Type::Never))
            }
            "matches" => self.matches_macro(call, name_span),
            "vec" => self.vec_macro(call, name_span),
            "intrinsic" if self.checker.items.is_library(file) => {
                self.intrinsic(&self.macro_arguments(call)?, name_span)
            }
            _ => Err(refusals::other_macro(&name, name_span)),
        }
    }

    fn macro_arguments(&self, call: &syn::Macro) -> Result<Vec<syn::Expr>, Diagnostic> {
        let arguments = call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated);
        Ok(arguments.map_err(|error| parse::syntax_error(self.scope.file, &error))?.into_iter().collect())
    }

    fn assertion(&mut self, name: &str, call: &syn::Macro, name_span: Span) -> Checked {
        let arguments = self.macro_arguments(call)?;
        let symbol = if name.ends_with("_eq") { "==" } else { "!=" };
        let (condition, written, rest) = match (name.ends_with("assert"), &*arguments) {
            (true, [condition, rest @ ..]) => {
                let condition = self.scoped(|body| body.expect(condition, &Type::BOOL));
                let written = self.text(condition.span);
                (condition, written, rest)
            }
            (false, [left, right, rest @ ..]) => {
                let left = self.value(left);
                let right = self.hinted(right, Some(left.ty.clone()));
                let written = format!("{} {symbol} {}", self.text(left.expr.span), self.text(right.expr.span));
                let at = call.bang_token.span;
                let operator = match symbol {
                    "==" => syn::BinOp::Eq(syn::Token![==](at)),
                    _ => syn::BinOp::Ne(syn::Token![!=](at)),
                };
                (self.applied(left, &operator, right).expr, written, rest)
            }
            (true, _) => return Err(Diagnostic::new(name_span, format!("`{name}!` needs a condition"))),
            (false, _) => return Err(Diagnostic::new(name_span, format!("`{name}!` needs two values"))),
        };
        let message = self.message(rest)?.unwrap_or_else(|| format!("assertion failed: {written}"));
        let span = name_span.to(condition.span);
        Ok(Typed::new(Kind::Assert(Box::new(condition), message), span, Type::unit()))
    }

    /// The message that a format string and its arguments give. A message is fixed, so in place of each value it has
    /// the expression for it, between braces.
    pub fn message(&self, arguments: &[syn::Expr]) -> Result<Option<String>, Diagnostic> {
        let Some((format, values)) = arguments.split_first() else { return Ok(None) };
        let format = self.string(format)?;
        let mut values = values.iter().map(|value| self.text(span_of(self.scope.file, value)));
        let mut message = String::new();
        let mut characters = format.chars().peekable();
        while let Some(character) = characters.next() {
            message.push(character);
            let is_escape = matches!(character, '{' | '}') && characters.next_if_eq(&character).is_some();
            if character == '{' && !is_escape {
                let placeholder: String = characters.by_ref().take_while(|&inside| inside != '}').collect();
                let name = placeholder.split(':').next().unwrap_or_default();
                message += &if name.is_empty() { values.next().unwrap_or_default() } else { name.to_owned() };
                message.push('}');
            }
        }
        Ok(Some(message))
    }

    /// The text of a string literal.
    pub fn string(&self, written: &syn::Expr) -> Result<String, Diagnostic> {
        match written {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Ok(text.value()),
            _ => Err(Diagnostic::new(refusals::locate(self.scope.file, written), "a message must be a string literal")),
        }
    }

    /// The source at a span, on one line.
    pub fn text(&self, span: Span) -> String {
        let written = self.checker.sources[span.file].text.get(span.bytes()).unwrap_or_default();
        written.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// `matches!(subject, pattern if guard)`.
    fn matches_macro(&mut self, call: &syn::Macro, name_span: Span) -> Checked {
        let parts = |input: ParseStream| {
            let subject: syn::Expr = input.parse()?;
            input.parse::<syn::Token![,]>()?;
            let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
            let guard = input.parse::<Option<syn::Token![if]>>()?.map(|_| input.parse::<syn::Expr>()).transpose()?;
            input.parse::<Option<syn::Token![,]>>()?;
            Ok((subject, pattern, guard))
        };
        let (subject, pattern, guard) =
            call.parse_body_with(parts).map_err(|error| parse::syntax_error(self.scope.file, &error))?;
        let span = name_span.to(self.at(call.delimiter.span().close()));
        let subject = self.value(&subject);
        let condition = self.scoped(|body| {
            let pattern = body.refutable_pattern(&pattern, &subject.ty);
            body.guarded_test(pattern, subject.expr, guard.as_ref(), span)
        });
        Ok(Typed { expr: condition, ty: Type::BOOL })
    }
}
