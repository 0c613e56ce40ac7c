//! Errors and warnings in declarations, and their rendering in rustc's layout.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};

/// One file of declarations.
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Like rustc, it drops a byte order mark and reads CRLF as LF.
    pub fn new(name: String, text: &str) -> Source {
        Source { name, text: text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n") }
    }
}

/// A run of tokens in one of the sources. Its range of bytes is worked out only on request, which most spans never get.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub file: usize,
    first: proc_macro2::Span,
    last: proc_macro2::Span,
}

impl Span {
    pub fn new(file: usize, token: proc_macro2::Span) -> Span {
        Span { file, first: token, last: token }
    }

    /// From the start of this span to the end of `end`.
    pub fn to(self, end: Span) -> Span {
        Span { last: end.last, ..self }
    }

    pub fn bytes(self) -> Range<usize> {
        let start = self.first.byte_range().start;
        start..self.last.byte_range().end.max(start)
    }
}

/// One error or warning.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    title: Box<str>,
    /// The offending text.
    primary: Label,
    /// Other text that helps to explain the error.
    context: Vec<Label>,
    help: Option<String>,
    costly: bool,
}

/// A range of source text to underline, with the words to put under it.
#[derive(Clone, Debug, PartialEq)]
struct Label {
    file: usize,
    bytes: Range<usize>,
    text: String,
}

impl Diagnostic {
    pub fn new(span: Span, title: impl Into<String>) -> Diagnostic {
        Diagnostic::at_bytes(span.file, span.bytes(), title)
    }

    pub fn at_bytes(file: usize, bytes: Range<usize>, title: impl Into<String>) -> Diagnostic {
        let primary = Label { file, bytes, text: String::new() };
        Diagnostic { title: title.into().into(), primary, context: Vec::new(), help: None, costly: false }
    }

    /// Adds words under the offending text.
    pub fn label(mut self, text: impl Into<String>) -> Diagnostic {
        self.primary.text = text.into();
        self
    }

    /// Points at other text as well, such as an earlier definition.
    pub fn also(self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.also_bytes(span.file, span.bytes(), text)
    }

    pub fn also_bytes(mut self, file: usize, bytes: Range<usize>, text: impl Into<String>) -> Diagnostic {
        self.context.push(Label { file, bytes, text: text.into() });
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.help = Some(text.into());
        self
    }

    /// Offers the candidate nearest to `name`, if one is near; a later [`Diagnostic::or_help`] covers the other case.
    pub fn suggest<S: AsRef<str>>(self, name: &str, candidates: impl IntoIterator<Item = S>) -> Diagnostic {
        match nearest(name, candidates) {
            Some(found) => self.help(format!("did you mean `{}`?", found.as_ref())),
            None => self,
        }
    }

    /// Marks an error that took a whole budget of work to find, so that it is not looked for again in other programs.
    pub fn costly(self) -> Diagnostic {
        Diagnostic { costly: true, ..self }
    }

    pub fn is_costly(&self) -> bool {
        self.costly
    }

    /// Adds help, unless there is some already.
    pub fn or_help(self, text: impl Into<String>) -> Diagnostic {
        if self.help.is_some() { self } else { self.help(text) }
    }

    /// Points at `span` instead, if it points into `file`.
    pub fn moved_out_of(mut self, file: usize, span: Span) -> Diagnostic {
        if self.primary.file == file {
            self.primary = Label { file: span.file, bytes: span.bytes(), ..self.primary };
        }
        self
    }

    pub fn render_as_warning(&self, sources: &[Source]) -> String {
        self.render(Level::WARNING, sources)
    }

    fn render(&self, level: Level, sources: &[Source]) -> String {
        let (here, elsewhere): (Vec<&Label>, Vec<&Label>) =
            self.context.iter().partition(|label| label.file == self.primary.file);
        let mut elements = excerpt(sources, AnnotationKind::Primary, &self.primary, &here);
        elements.extend(elsewhere.iter().flat_map(|label| excerpt(sources, AnnotationKind::Context, label, &[])));
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        let report = [level.primary_title(&*self.title).elements(elements).elements(help)];
        // A snippet that follows an `Origin` gets a heading of its own, which is empty.
        Renderer::plain().render(&report).lines().filter(|line| line.trim() != ":::").collect::<Vec<_>>().join("\n")
    }
}

/// The most text that is drawn as one snippet. Drawing takes time in proportion to the text that it is given.
const SNIPPET_BYTES: usize = 8192;
/// Where the text is longer, how many characters are shown on each side of the start of a label.
const MARGIN: usize = 40;

/// Draws the lines that some labels of one file are on.
fn excerpt<'a>(sources: &'a [Source], kind: AnnotationKind, main: &'a Label, others: &[&'a Label]) -> Vec<Element<'a>> {
    let Source { name, text } = &sources[main.file];
    let lines = |bytes: &Range<usize>| {
        let start = text[..bytes.start].rfind('\n').map_or(0, |newline| newline + 1);
        start..text[bytes.end..].find('\n').map_or(text.len(), |newline| bytes.end + newline)
    };
    let line_number = |at: usize| 1 + text[..at].matches('\n').count();
    let draw = |shown: Range<usize>, kind: AnnotationKind, label: &'a Label| {
        let bytes = label.bytes.start - shown.start..label.bytes.end.min(shown.end) - shown.start;
        kind.span(bytes).label(Some(label.text.as_str()).filter(|text| !text.is_empty()))
    };
    let cover = |all: Range<usize>, label: &&Label| all.start.min(label.bytes.start)..all.end.max(label.bytes.end);
    let shown = lines(&others.iter().fold(main.bytes.clone(), cover));
    if shown.len() <= SNIPPET_BYTES {
        let snippet = Snippet::source(&text[shown.clone()]).path(name).line_start(line_number(shown.start));
        let others = others.iter().map(|label| draw(shown.clone(), AnnotationKind::Context, label));
        return vec![snippet.annotation(draw(shown.clone(), kind, main)).annotations(others).into()];
    }
    // Too much for one drawing: each label gets its own, of the text around its start.
    let at = main.bytes.start;
    let line = lines(&(at..at));
    let start = text[line.start..at].char_indices().rev().take(MARGIN).last().map_or(at, |(i, _)| line.start + i);
    let end = text[at..line.end].char_indices().nth(MARGIN).map_or(line.end, |(i, _)| at + i);
    let origin = Origin::path(name).line(line_number(at)).char_column(1 + text[line.start..at].chars().count());
    let snippet =
        Snippet::source(&text[start..end]).line_start(line_number(at)).annotation(draw(start..end, kind, main));
    let others = others.iter().flat_map(|label| excerpt(sources, AnnotationKind::Context, label, &[]));
    [origin.into(), snippet.into()].into_iter().chain(others).collect()
}

/// The most errors shown at once.
pub const SHOWN: usize = 50;

/// Renders errors in source order, each once.
pub fn render(mut diagnostics: Vec<Diagnostic>, sources: &[Source]) -> String {
    diagnostics.sort_by(|a, b| {
        (a.primary.file, a.primary.bytes.start, &a.title).cmp(&(b.primary.file, b.primary.bytes.start, &b.title))
    });
    diagnostics.dedup();
    let mut blocks: Vec<String> =
        diagnostics.iter().take(SHOWN).map(|error| error.render(Level::ERROR, sources)).collect();
    if diagnostics.len() > SHOWN {
        blocks.push(format!("error: there are more errors than the {SHOWN} shown"));
    }
    blocks.join("\n\n")
}

/// A suggestion may differ from the written name by one edit for every so many letters, up to `MOST_EDITS`.
const LETTERS_PER_EDIT: usize = 3;
const MOST_EDITS: usize = 4;
/// A longer name gets no suggestion, because edit distance takes quadratic time.
const LONGEST_NAME: usize = 64;

/// The candidate that is the fewest edits from `name`, ignoring case, if it is near enough to suggest.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    // A name of two letters is allowed one edit, although a third of its length rounds down to none.
    let allowed = (name.len() / LETTERS_PER_EDIT).min(MOST_EDITS) + usize::from(name.len() == 2);
    candidates
        .into_iter()
        .filter(|candidate| name.len() <= LONGEST_NAME && candidate.as_ref().len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|(a_distance, a), (b_distance, b)| a_distance.cmp(b_distance).then(a.as_ref().cmp(b.as_ref())))
        .map(|(_, candidate)| candidate)
}
