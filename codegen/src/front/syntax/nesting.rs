//! Refusing code that nests so deeply that parsing it would overflow the stack.
//!
//! syn recurses without a limit, so the depth has to be bounded before it runs, from the tokens alone. This file counts
//! the tokens at which the parser may go one level deeper, and takes them off again where it has certainly come back.
//! The count may be too high, but must never be too low.

use proc_macro2::{Delimiter, Punct, Spacing, TokenStream, TokenTree};

use super::refusals;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;

/// Checks a file's tokens against the limits on nesting, and on the length of a path and of a statement.
pub fn check(file: usize, tokens: TokenStream) -> Result<(), Diagnostic> {
    measure(file, tokens, Enclosing::default()).map(drop)
}

/// What is open outside a pair of brackets.
#[derive(Clone, Copy, Default)]
struct Enclosing {
    brackets: usize,
    /// Levels of nesting other than brackets.
    depth: usize,
    /// In a `use` tree, the colons of the path that leads to the brackets.
    colons: usize,
}

/// Each name of a path but the first follows a `::`.
const COLONS_PER_NAME: usize = 2;

/// The constructs that may be open at a token, within one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Open {
    /// Those that last until the next comma: assignments, ranges, and keywords such as `if` and `return`.
    chained: usize,
    /// Each `<` that may have opened generic arguments, which last past a comma.
    angled: usize,
    /// Closures, which also last past a comma.
    closures: usize,
    /// Prefix operators, which last until their operand.
    prefix: usize,
    /// Methods, fields and casts applied to one operand. The parser loops over these, but what it builds is deep.
    postfix: usize,
}

/// What has been seen of the current statement.
#[derive(Default)]
struct Statement {
    open: Open,
    /// The tokens since its start, or since the last comma.
    length: usize,
    /// Each `if` and `match` that has not ended, innermost last.
    conditionals: Vec<Conditional>,
    previous: Previous,
}

struct Conditional {
    keyword: Keyword,
    /// What was open before it. That is restored at its end, so that a long sum of conditionals does not count as deep.
    before: Open,
}

#[derive(Clone, Copy, PartialEq)]
enum Keyword {
    If,
    Match,
}

/// What the previous token was.
#[derive(Clone, Copy, Default)]
struct Previous {
    /// It may have ended an operand, so that a `-` or `*` after it is not a prefix operator.
    operand: bool,
    /// It was a pair of braces.
    block: bool,
    is_else: bool,
    colon: bool,
    /// It was the second character of `<<` or `>>`.
    shift: bool,
    /// It was this character, with no space after it.
    joined: Option<char>,
}

/// Checks the tokens inside one pair of brackets, and says whether they are the arms of a `match`.
fn measure(file: usize, tokens: TokenStream, enclosing: Enclosing) -> Result<bool, Diagnostic> {
    let mut statement = Statement::default();
    let mut arms = false;
    let mut colons = 0;
    for token in tokens {
        let at = || Span::new(file, token.span());
        statement.length += 1;
        statement.previous = match &token {
            TokenTree::Group(group) if enclosing.brackets == limits::BRACKETS => {
                let title = format!("brackets nest deeper than the limit of {}", limits::BRACKETS);
                return Err(Diagnostic::new(Span::new(file, group.span_open()), title).help("name a part with `let`"));
            }
            TokenTree::Group(group) => {
                let inner = Enclosing {
                    brackets: enclosing.brackets + 1,
                    depth: enclosing.depth + statement.depth(),
                    colons: if statement.previous.colon { enclosing.colons + colons } else { 0 },
                };
                let arms = measure(file, group.stream(), inner)?;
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
        if enclosing.colons + colons >= COLONS_PER_NAME * limits::PATH {
            return Err(Diagnostic::new(at(), format!("this path is longer than the limit of {} names", limits::PATH)));
        }
        if enclosing.depth + statement.depth() > limits::NESTING {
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

    /// Takes in a pair of brackets. `block` says that they are braces, and `arms` that they hold the arms of a `match`.
    fn group(&mut self, block: bool, arms: bool) -> Previous {
        let previous = self.previous;
        let ends_here = |conditional: &mut Conditional| match conditional.keyword {
            Keyword::If => block && previous.is_else,
            Keyword::Match => block && arms && previous.operand,
        };
        // Braces among generic arguments never follow an operand, so each `<` before these was a comparison.
        if block && previous.operand {
            self.open.angled = 0;
        }
        let ended = self.conditionals.pop_if(ends_here);
        if let Some(conditional) = ended {
            self.open = conditional.before;
        }
        Previous { operand: true, block, ..Previous::default() }
    }

    /// Takes in a name or a keyword.
    fn word(&mut self, word: &str) -> Previous {
        // After a block, any other word starts a new statement.
        if self.previous.block && !matches!(word, "else" | "as" | "in") {
            *self = Statement::default();
        }
        match word {
            "if" if !self.previous.is_else => {
                self.conditionals.push(Conditional { keyword: Keyword::If, before: self.open })
            }
            "match" => self.conditionals.push(Conditional { keyword: Keyword::Match, before: self.open }),
            _ => {}
        }
        self.open.postfix += usize::from(word == "as");
        let operand = match word {
            "if" | "match" | "while" | "for" | "let" | "return" | "break" | "yield" | "become" | "box" => {
                // The prefix operators before the keyword stay open for as long as it does.
                self.open.chained += 1 + self.open.prefix;
                self.open.prefix = 0;
                false
            }
            _ => !matches!(word, "mut" | "const" | "raw" | "dyn" | "impl" | "move" | "else" | "in" | "as"),
        };
        Previous { operand, is_else: word == "else", ..Previous::default() }
    }

    /// Takes in one character of an operator or a separator.
    fn punctuation(&mut self, punct: &Punct) -> Previous {
        let Previous { operand, joined, shift, .. } = self.previous;
        let open = &mut self.open;
        let character = punct.as_char();
        let joins = punct.spacing() == Spacing::Joint;
        open.postfix = if matches!(character, '.' | '?') { open.postfix + 1 } else { 0 };
        match character {
            ';' => *self = Statement::default(),
            ',' => {
                self.length = 0;
                open.chained = 0;
                open.prefix = 0;
            }
            // After `&&` or `||`, each `<` so far was a comparison.
            '&' | '|' if operand && joins => open.angled = 0,
            '|' if !operand && joined != Some('|') => open.closures += 1,
            '|' if !operand => open.prefix += 1,
            '<' => open.angled += 1,
            '>' if joined == Some('-') => open.chained += 1,
            '>' => open.angled = open.angled.saturating_sub(1),
            // A comparison opens nothing, so `==` takes back the assignment that its first `=` was counted as.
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
