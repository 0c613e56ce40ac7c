//! Bounds how deep the parser will recurse, by counting the tokens at which it can.

use proc_macro2::{Delimiter, Punct, Spacing, TokenStream, TokenTree};

use super::refusals;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;

pub fn vet(file: usize, tokens: TokenStream) -> Result<(), Diagnostic> {
    measure(file, tokens, 0, 0, 0).map(drop)
}

/// The constructs that may be open at a token, within one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Open {
    /// Those that run to the next comma.
    chained: usize,
    /// Generics and closures run past it.
    angled: usize,
    closures: usize,
    /// Operators that run to their operand.
    prefix: usize,
    /// Methods, fields and casts applied to one operand. The parser loops over these, but what it builds is deep.
    postfix: usize,
}

#[derive(Default)]
struct Statement {
    open: Open,
    length: usize,
    /// What was open before each unfinished `if` or `match`, so that a sum of them is not taken for a nest.
    choices: Vec<(Choice, Open)>,
    previous: Previous,
}

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    If,
    Match,
}

#[derive(Clone, Copy, Default)]
struct Previous {
    operand: bool,
    block: bool,
    is_else: bool,
    colon: bool,
    /// It was the second character of `<<` or `>>`.
    shift: bool,
    /// It was this character, with no space after it.
    joined: Option<char>,
}

/// Says whether the tokens are the arms of a `match`. In a `use`, `path` counts the colons that lead to them.
fn measure(file: usize, tokens: TokenStream, brackets: usize, outer: usize, path: usize) -> Result<bool, Diagnostic> {
    let (mut statement, mut arms, mut colons) = (Statement::default(), false, 0);
    for token in tokens {
        let at = || Span::new(file, token.span());
        statement.length += 1;
        statement.previous = match &token {
            TokenTree::Group(group) if brackets == limits::BRACKETS => {
                let title = format!("brackets nest deeper than the limit of {}", limits::BRACKETS);
                return Err(Diagnostic::new(Span::new(file, group.span_open()), title).help("name a part with `let`"));
            }
            TokenTree::Group(group) => {
                let leading = if statement.previous.colon { path + colons } else { 0 };
                let arms = measure(file, group.stream(), brackets + 1, outer + statement.depth(), leading)?;
                statement.group(group.delimiter() == Delimiter::Brace, arms)
            }
            TokenTree::Ident(word) => statement.word(&word.to_string()),
            TokenTree::Punct(punct) => {
                arms |= statement.previous.joined == Some('=') && punct.as_char() == '>';
                statement.punctuation(punct)
            }
            TokenTree::Literal(_) => Previous { operand: true, ..Previous::default() },
        };
        colons = match &token {
            TokenTree::Ident(_) => colons,
            _ if statement.previous.colon => colons + 1,
            _ => 0,
        };
        if path + colons >= 2 * limits::PATH {
            return Err(Diagnostic::new(at(), format!("this path is longer than the limit of {} names", limits::PATH)));
        }
        if outer + statement.depth() > limits::NESTING {
            return Err(refusals::too_deep(at()));
        }
        if statement.length > limits::STATEMENT_TOKENS {
            let title = format!("this statement is longer than the limit of {} tokens", limits::STATEMENT_TOKENS);
            return Err(Diagnostic::new(at(), title).help("split it with `let`, or write a loop"));
        }
        if statement.previous.operand {
            statement.open.prefix = 0;
        }
    }
    Ok(arms)
}

impl Statement {
    fn depth(&self) -> usize {
        self.open.chained + self.open.angled + self.open.closures + self.open.prefix + self.open.postfix
    }

    fn group(&mut self, block: bool, arms: bool) -> Previous {
        let previous = self.previous;
        let ends = |(choice, _): &mut (Choice, Open)| match choice {
            Choice::If => block && previous.is_else,
            Choice::Match => block && arms && previous.operand,
        };
        if let Some((_, before)) = self.choices.pop_if(ends) {
            self.open = before;
        }
        Previous { operand: true, block, ..Previous::default() }
    }

    fn word(&mut self, word: &str) -> Previous {
        if self.previous.block && !matches!(word, "else" | "as" | "in") {
            *self = Statement::default();
        }
        match word {
            "if" if !self.previous.is_else => self.choices.push((Choice::If, self.open)),
            "match" => self.choices.push((Choice::Match, self.open)),
            _ => {}
        }
        self.open.postfix += usize::from(word == "as");
        let operand = match word {
            "if" | "match" | "while" | "for" | "let" | "return" | "break" | "yield" | "become" | "box" => {
                self.open.chained += 1 + std::mem::take(&mut self.open.prefix);
                false
            }
            _ => !matches!(word, "mut" | "const" | "raw" | "dyn" | "impl" | "move" | "else" | "in" | "as"),
        };
        Previous { operand, is_else: word == "else", ..Previous::default() }
    }

    fn punctuation(&mut self, punct: &Punct) -> Previous {
        let (Previous { operand, joined, shift, .. }, open) = (self.previous, &mut self.open);
        let (character, joins) = (punct.as_char(), punct.spacing() == Spacing::Joint);
        open.postfix = if matches!(character, '.' | '?') { open.postfix + 1 } else { 0 };
        match character {
            ';' => *self = Statement::default(),
            ',' => (self.length, open.chained, open.prefix) = (0, 0, 0),
            '&' | '|' if operand && joins => open.angled = 0,
            '|' if !operand && joined != Some('|') => open.closures += 1,
            '|' if !operand => open.prefix += 1,
            '<' => open.angled += 1,
            '>' if joined == Some('-') => open.chained += 1,
            '>' => open.angled = open.angled.saturating_sub(1),
            '=' if matches!(joined, Some('=' | '!' | '<' | '>')) && !shift => {
                open.chained = open.chained.saturating_sub(usize::from(joined == Some('=')));
            }
            '=' | '@' => open.chained += 1,
            '.' if joined.is_some() => open.chained += 1,
            '-' | '!' | '*' | '&' if !operand => open.prefix += 1,
            _ => {}
        }
        Previous {
            operand: character == '?',
            colon: character == ':',
            shift: matches!((joined, character), (Some('<'), '<') | (Some('>'), '>')),
            joined: joins.then_some(character),
            ..Previous::default()
        }
    }
}
