//! Text to syntax, and what to say when it is not Rust.

use std::ops::Range;

use proc_macro2::TokenStream;

use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;

pub fn parse(file: usize, text: &str) -> Result<syn::File, Diagnostic> {
    if text.len() > limits::FILE_BYTES {
        let title = format!("this file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
        return Err(Diagnostic::at_bytes(file, 0..0, title).help("pass large data as a table argument, `&[f64]`"));
    }
    let tokens: TokenStream = text
        .parse()
        .map_err(|error: proc_macro2::LexError| not_a_token(file, text, error.span().byte_range().start))?;
    super::nesting::check(file, tokens.clone())?;
    syn::parse2(tokens).map_err(|error| explain(file, text, &error))
}

/// The error for text that the lexer gave up on at byte `start`.
fn not_a_token(file: usize, text: &str, start: usize) -> Diagnostic {
    let rest = &text[start..];
    let first = rest.chars().next().unwrap_or(' ');
    let error = |title: &str| Diagnostic::at_bytes(file, start..(start + first.len_utf8()).min(text.len()), title);
    let unknown = || error(&format!("unknown start of token: `{}` (U+{:04X})", first.escape_debug(), first as u32));
    match first {
        '(' | '[' | '{' | ')' | ']' | '}' => {
            unbalanced(file, text).unwrap_or_else(|| error("this bracket has no pair"))
        }
        '"' => error("this string is never closed, or has an unknown escape"),
        '\'' => error("this is not a character").help("a message takes double quotes"),
        '/' if rest.starts_with("/*") => error("unterminated block comment"),
        '/' => error("a doc comment cannot hold a carriage return").help("end lines with LF or CRLF"),
        '0'..='9' => error("this is not a number"),
        '\0' => unknown().help("save the file as UTF-8"),
        '−' | '–' | '—' => unknown().help("it looks like `-`, but is not"),
        '×' | '·' | '⋅' => unknown().help("multiply with `*`"),
        '²' | '³' => unknown().help(super::refusals::POWERS),
        '“' | '”' => unknown().help("it looks like `\"`, but is not"),
        _ => unknown().help("it may have been pasted from formatted text"),
    }
}

/// The parser's error, with what the text around it suggests.
fn explain(file: usize, text: &str, error: &syn::Error) -> Diagnostic {
    let mut title = error.to_string();
    let bytes = match error.span().byte_range() {
        Range { start: 0, end: 0 } => text.trim_end().len()..text.trim_end().len(),
        bytes => bytes,
    };
    // syn may list every token that could have come next, which helps nobody. And it takes an unknown word at the top
    // level for the name of a macro, so that it expects a `!`.
    if title.contains("expected one of: `fn`") || title == "expected `!`" {
        title = "expected an item, such as `fn` or `const`".into();
    } else if title.contains("expected one of: `for`, parentheses") {
        title = "expected a type".into();
    }
    let title = title.replace("curly braces", "`{`").replace("square brackets", "`[`").replace("end of input", "end");
    let before = text[..bytes.start].trim_end();
    let after = &text[bytes.start..];
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let word_before = before.rsplit(|c| !is_word(c)).next().unwrap_or_default();
    let word_after = after.split(|c| !is_word(c)).next().unwrap_or_default();
    let new_line = text[before.len()..bytes.start].contains('\n');
    let help = match (word_before, word_after) {
        (_, "and" | "or") | ("not", _) => "the logical operators are `&&`, `||` and `!`",
        ("elif" | "elseif", _) => "write `else if`",
        ("var" | "auto" | "double" | "float" | "int", _) => "declare a variable with `let`",
        ("def" | "function" | "func", _) => "a function is written `fn name(x: f64) -> f64 { .. }`",
        (_, "let") if title.contains("an item") => "outside a function, write `const NAME: f64 = ..;`",
        _ if title.contains("cannot be chained") => "write `a < b && b < c`",
        _ if before.ends_with('#') => "a comment starts with `//`",
        _ if before.ends_with('?') => "choose with `if condition { a } else { b }`",
        _ if before.ends_with('+') && after.starts_with('+') => "write `+= 1`",
        _ if after.starts_with('.') && after[1..].starts_with(|c: char| c.is_ascii_digit()) => {
            "a number needs a digit before its point: `0.5`"
        }
        _ if title.ends_with("expected `:`") => "give it a type, as in `x: f64`",
        _ if title.ends_with("expected `;`") && new_line => "the statement before this one needs a `;` at its end",
        _ if title.ends_with("expected `;`") && after.starts_with(is_word) => "a product needs its `*`",
        _ => return Diagnostic::at_bytes(file, bytes, title),
    };
    Diagnostic::at_bytes(file, bytes, title).help(help)
}

pub fn syntax_error(file: usize, error: &syn::Error) -> Diagnostic {
    Diagnostic::new(Span::new(file, error.span()), error.to_string())
}

/// Finds the bracket that does not pair up, about which the lexer says nothing useful.
fn unbalanced(file: usize, text: &str) -> Option<Diagnostic> {
    let bytes = text.as_bytes();
    let mut open: Vec<usize> = Vec::new();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        // How far ahead the last byte of the next `end` is.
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
                    let title = format!("mismatched closing delimiter: `{close}`");
                    let error = Diagnostic::at_bytes(file, start..start + 1, title).label("unclosed delimiter");
                    return Some(error.also_bytes(file, at..at + 1, "mismatched closing delimiter"));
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
