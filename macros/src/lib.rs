//! The attributes of rowjet declarations, as rustc sees them.
//!
//! The generator reads these attributes from the source text. Under rustc they change no behaviour, so a
//! declarations file compiled as it stands is an independent check of the generated value.

use proc_macro::{Delimiter, Group, Punct, Spacing, TokenStream, TokenTree};

/// Marks a function as a row program. It does nothing under rustc.
#[proc_macro_attribute]
pub fn row(_options: TokenStream, function: TokenStream) -> TokenStream {
    function
}

/// Gives a helper its own partial derivatives: `#[derivative(x = 2.0 * x * y, y = x * x)]`.
///
/// Under rustc each expression is type-checked in the scope of the function's arguments and of its value, which is called
/// `result`. It is never evaluated.
#[proc_macro_attribute]
pub fn derivative(rules: TokenStream, function: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = function.into_iter().collect();
    let result = result_parameter(&tokens, &rules);
    if let Some(TokenTree::Group(body)) = tokens.last_mut() {
        let mut statements = never_called(rules, &result);
        statements.extend(body.stream());
        let span = body.span();
        *body = Group::new(Delimiter::Brace, statements);
        body.set_span(span);
    }
    tokens.into_iter().collect()
}

/// `result: Type` for a function whose rules use that name, and that has no parameter of it.
fn result_parameter(function: &[TokenTree], rules: &TokenStream) -> TokenStream {
    let is_punct = |token: &TokenTree, wanted| matches!(token, TokenTree::Punct(found) if found.as_char() == wanted);
    let is_word = |token: &TokenTree, wanted| matches!(token, TokenTree::Ident(found) if found.to_string() == wanted);
    let signature = &function[..function.len().saturating_sub(1)];
    let signature = signature.split(|token| is_word(token, "where")).next().unwrap_or_default();
    // A bound among the generic parameters may have an arrow too, so this is the last.
    let Some(arrow) = signature.windows(2).rposition(|pair| is_punct(&pair[0], '-') && is_punct(&pair[1], '>')) else {
        return TokenStream::new();
    };
    let parameters = signature[..arrow].last().cloned().into_iter().collect();
    let Some(name) = variable_named_result(rules.clone()).filter(|_| variable_named_result(parameters).is_none())
    else {
        return TokenStream::new();
    };
    let colon = TokenTree::from(Punct::new(':', Spacing::Alone));
    [name, colon].into_iter().chain(signature[arrow + 2..].iter().cloned()).collect()
}

/// The first `result` that is not called as a function.
fn variable_named_result(tokens: TokenStream) -> Option<TokenTree> {
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_called =
            matches!(tokens.peek(), Some(TokenTree::Group(next)) if next.delimiter() == Delimiter::Parenthesis);
        let found = match &token {
            TokenTree::Ident(name) if name.to_string() == "result" && !is_called => Some(token),
            TokenTree::Group(group) => variable_named_result(group.stream()),
            _ => None,
        };
        if found.is_some() {
            return found;
        }
    }
    None
}

/// The name and the `=`.
const TOKENS_BEFORE_EXPRESSION: usize = 2;

/// Turns each `name = expression` into `let _ = |parameter| [expression];`.
fn never_called(rules: TokenStream, parameter: &TokenStream) -> TokenStream {
    let code = |text: &str| text.parse::<TokenStream>().expect("a fixed fragment of Rust");
    let rules: Vec<TokenTree> = rules.into_iter().collect();
    let mut statements = TokenStream::new();
    let mut starts: Vec<usize> = (0..rules.len()).filter(|&at| starts_a_rule(&rules, at)).collect();
    starts.push(rules.len());
    for bounds in starts.windows(2) {
        // The expression may end with the comma that separates two rules, which is harmless inside an array.
        let expression = rules[bounds[0] + TOKENS_BEFORE_EXPRESSION..bounds[1]].iter().cloned().collect();
        statements.extend(code("#[allow(unused_variables)] let _ = |"));
        statements.extend(parameter.clone());
        statements.extend(code("|"));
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
