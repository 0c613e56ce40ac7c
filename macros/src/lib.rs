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

/// The name and the `=`.
const TOKENS_BEFORE_EXPRESSION: usize = 2;

/// Turns each `name = expression` into `let _ = || [expression];`.
fn never_called(rules: TokenStream) -> TokenStream {
    let code = |text: &str| text.parse::<TokenStream>().expect("a fixed fragment of Rust");
    let rules: Vec<TokenTree> = rules.into_iter().collect();
    let mut statements = TokenStream::new();
    let mut starts: Vec<usize> = (0..rules.len()).filter(|&at| starts_a_rule(&rules, at)).collect();
    starts.push(rules.len());
    for bounds in starts.windows(2) {
        // The expression may end with the comma that separates two rules, which is harmless inside an array.
        let expression = rules[bounds[0] + TOKENS_BEFORE_EXPRESSION..bounds[1]].iter().cloned().collect();
        statements.extend(code("let _ = ||"));
        statements.extend([TokenTree::from(Group::new(Delimiter::Bracket, expression))]);
        statements.extend(code(";"));
    }
    statements
}

/// Whether `name =` stands at a position. A comma alone does not end a rule: `f::<2, 3>(x)` has one.
fn starts_a_rule(tokens: &[TokenTree], at: usize) -> bool {
    let is = |at: usize, wanted| matches!(tokens.get(at), Some(TokenTree::Punct(found)) if found.as_char() == wanted);
    (at == 0 || is(at - 1, ',')) && matches!(tokens[at], TokenTree::Ident(_)) && is(at + 1, '=')
}
