//! Text to syntax, refusing first whatever would overflow the parser's stack.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

use crate::diagnostic::{Diagnostic, Span};
use crate::limits;

pub fn parse(file: usize, text: &str) -> Result<syn::File, Diagnostic> {
    if text.len() > limits::FILE_BYTES {
        let title = format!("this file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
        return Err(Diagnostic::at_bytes(file, 0..0, title).help("pass large data as a table argument, `&[f64]`"));
    }
    let tokens: TokenStream = text.parse().map_err(|error: proc_macro2::LexError| {
        unbalanced(file, text).unwrap_or_else(|| {
            let start = error.span().byte_range().start;
            let length = text[start..].chars().next().map_or(0, char::len_utf8);
            Diagnostic::at_bytes(file, start..start + length, "this is not a Rust token")
                .help("look for a string or comment that is never closed, or a character pasted from formatted text")
        })
    })?;
    measure(file, tokens.clone(), 0, 0)?;
    syn::parse2(tokens).map_err(|error| {
        if error.span().byte_range() == (0..0) {
            let end = text.trim_end().len();
            Diagnostic::at_bytes(file, end..end, error.to_string())
        } else {
            syntax_error(file, &error)
        }
    })
}

pub fn syntax_error(file: usize, error: &syn::Error) -> Diagnostic {
    Diagnostic::new(Span::new(file, error.span()), error.to_string())
}

/// Bounds how deep the parser will recurse, by counting the tokens at which it can.
fn measure(file: usize, tokens: TokenStream, brackets: usize, outer: usize) -> Result<(), Diagnostic> {
    // `chained` constructs run to the next comma, generics (`angled`) and `closures` past it, and a `prefix`
    // operator to its operand.
    let (mut length, mut chained, mut angled, mut closures, mut prefix) = (0, 0usize, 0usize, 0, 0);
    let (mut after_operand, mut after_block, mut shifted) = (false, false, false);
    let mut joined = None;
    for token in tokens {
        length += 1;
        let mut operand = true;
        match &token {
            TokenTree::Group(group) if brackets == limits::BRACKETS => {
                let title = format!("brackets nest deeper than the limit of {}", limits::BRACKETS);
                return Err(Diagnostic::new(Span::new(file, group.span_open()), title).help("name a part with `let`"));
            }
            TokenTree::Group(group) => {
                measure(file, group.stream(), brackets + 1, outer + chained + angled + closures + prefix)?
            }
            TokenTree::Ident(word) => {
                let word = word.to_string();
                if after_block && !matches!(&*word, "else" | "as" | "in") {
                    (length, chained, angled, closures) = (0, 0, 0, 0);
                }
                match &*word {
                    "if" | "match" | "while" | "for" | "let" | "return" | "break" | "yield" | "become" | "box" => {
                        chained += 1 + prefix;
                        (operand, prefix) = (false, 0);
                    }
                    "mut" | "const" | "raw" | "dyn" | "impl" | "move" | "else" | "in" | "as" => operand = false,
                    _ => {}
                }
            }
            TokenTree::Punct(punct) => {
                operand = punct.as_char() == '?';
                match punct.as_char() {
                    ';' => (length, chained, angled, closures, prefix) = (0, 0, 0, 0, 0),
                    ',' => (length, chained, prefix) = (0, 0, 0),
                    '&' | '|' if after_operand && punct.spacing() == Spacing::Joint => angled = 0,
                    '|' if !after_operand && joined != Some('|') => closures += 1,
                    '|' if !after_operand => prefix += 1,
                    '<' => angled += 1,
                    '>' if joined == Some('-') => chained += 1,
                    '>' => angled = angled.saturating_sub(1),
                    '=' if matches!(joined, Some('=' | '!' | '<' | '>')) && !shifted => {
                        chained = chained.saturating_sub(usize::from(joined == Some('=')))
                    }
                    '=' | '@' => chained += 1,
                    '.' if joined.is_some() => chained += 1,
                    '-' | '!' | '*' | '&' if !after_operand => prefix += 1,
                    _ => {}
                }
                shifted = matches!((joined, punct.as_char()), (Some('<'), '<') | (Some('>'), '>'));
            }
            TokenTree::Literal(_) => {}
        }
        if outer + chained + angled + closures + prefix > limits::NESTING {
            return Err(super::refusals::too_deep(Span::new(file, token.span())));
        }
        if length > limits::STATEMENT_TOKENS {
            let title = format!("this statement is longer than the limit of {} tokens", limits::STATEMENT_TOKENS);
            return Err(
                Diagnostic::new(Span::new(file, token.span()), title).help("split it with `let`, or write a loop")
            );
        }
        if operand {
            prefix = 0;
        }
        after_operand = operand;
        after_block = matches!(&token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
        joined = match &token {
            TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint => Some(punct.as_char()),
            _ => None,
        };
    }
    Ok(())
}

/// Finds the bracket that does not pair up, about which the lexer says nothing useful.
fn unbalanced(file: usize, text: &str) -> Option<Diagnostic> {
    let bytes = text.as_bytes();
    let mut open: Vec<usize> = Vec::new();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        let through = |end: &[u8]| rest[1..].windows(end.len()).position(|w| w == end).map(|found| found + end.len());
        match byte {
            b'/' if rest.starts_with(b"//") => at += through(b"\n").unwrap_or(rest.len()),
            b'/' if rest.starts_with(b"/*") => at += through(b"*/")?,
            b'\'' if rest.get(2) == Some(&b'\'') => at += 2,
            b'"' => {
                at += 1;
                while *bytes.get(at)? != b'"' {
                    at += 1 + usize::from(bytes[at] == b'\\');
                }
            }
            b'(' | b'[' | b'{' => open.push(at),
            b')' | b']' | b'}' => {
                let close = byte as char;
                let Some(start) = open.pop() else {
                    let title = format!("unexpected closing delimiter: `{close}`");
                    return Some(Diagnostic::at_bytes(file, at..at + 1, title).label("nothing is open here"));
                };
                if !matches!((bytes[start], byte), (b'(', b')') | (b'[', b']') | (b'{', b'}')) {
                    let error = Diagnostic::at_bytes(
                        file,
                        start..start + 1,
                        format!("mismatched closing delimiter: `{close}`"),
                    );
                    return Some(error.label("unclosed delimiter").also_bytes(
                        file,
                        at..at + 1,
                        "mismatched closing delimiter",
                    ));
                }
            }
            _ => {}
        }
        at += 1;
    }
    let start = open.pop()?;
    Some(
        Diagnostic::at_bytes(file, start..start + 1, "this file contains an unclosed delimiter")
            .label("unclosed delimiter"),
    )
}
