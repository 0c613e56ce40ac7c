//! Parsing, and the errors that need no knowledge of names or types.

pub mod attributes;
mod nesting;
pub mod parse;
pub mod refusals;

use crate::base::diagnostic::Span;

/// An identifier without its `r#`.
pub fn name_of(ident: &syn::Ident) -> String {
    let name = ident.to_string();
    name.strip_prefix("r#").map(str::to_owned).unwrap_or(name)
}

/// The span of a small piece of syntax; this visits every token of it.
pub fn span_of(file: usize, syntax: &impl syn::spanned::Spanned) -> Span {
    Span::new(file, syntax.span())
}
