//! The attributes of rowjet declarations, as rustc sees them.
//!
//! The generator reads these attributes from the source text. Under rustc they change no behaviour, so a
//! declarations file compiled as it stands is an independent check of the generated value.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Marks a function as a row program. It does nothing under rustc.
#[proc_macro_attribute]
pub fn row(_options: TokenStream, function: TokenStream) -> TokenStream {
    function
}

/// Gives a helper its own partial derivatives: `#[derivative(x = 2.0 * x * y, y = x * x)]`.
///
/// Under rustc each expression is type-checked in the scope of the function's arguments and never evaluated.
#[proc_macro_attribute]
pub fn derivative(rules: TokenStream, function: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = function.into_iter().collect();
    if let Some(TokenTree::Group(body)) = tokens.last_mut() {
        let mut statements = never_called(rules);
        statements.extend(body.stream());
        let span = body.span();
        *body = Group::new(Delimiter::Brace, statements);
        body.set_span(span);
    }
    tokens.into_iter().collect()
}

/// Turns each `name = expression` into `let _ = || expression;`.
fn never_called(rules: TokenStream) -> TokenStream {
    let code = |text: &str| text.parse::<TokenStream>().expect("a fixed fragment of Rust");
    let rules: Vec<TokenTree> = rules.into_iter().collect();
    let mut statements = TokenStream::new();
    for rule in rules.split(|token| matches!(token, TokenTree::Punct(p) if p.as_char() == ',')) {
        if let [_name, _equals, expression @ ..] = rule {
            statements.extend(code("let _ = ||"));
            statements.extend(expression.iter().cloned());
            statements.extend(code(";"));
        }
    }
    statements
}
