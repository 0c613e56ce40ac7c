//! Errors in declarations, and their rendering in rustc's layout.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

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

/// A run of tokens in one of the sources. Its bytes are worked out only if it is shown.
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

/// One error.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    title: String,
    primary: Label,
    context: Vec<Label>,
    help: Option<String>,
}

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
        Diagnostic { title: title.into(), primary, context: Vec::new(), help: None }
    }

    /// Adds words under the offending text.
    pub fn label(mut self, text: impl Into<String>) -> Diagnostic {
        self.primary.text = text.into();
        self
    }

    /// Points at a second place.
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

    pub fn or_help(self, text: impl Into<String>) -> Diagnostic {
        if self.help.is_some() { self } else { self.help(text) }
    }

    fn render(&self, sources: &[Source]) -> String {
        let snippet = |file: usize| Snippet::source(&sources[file].text).path(&sources[file].name);
        let primary = AnnotationKind::Primary.span(self.primary.bytes.clone());
        let text = Some(self.primary.text.as_str()).filter(|text| !text.is_empty());
        let mut here = snippet(self.primary.file).annotation(primary.label(text));
        let mut elsewhere = Vec::new();
        for label in &self.context {
            let annotation = AnnotationKind::Context.span(label.bytes.clone()).label(&label.text);
            if label.file == self.primary.file {
                here = here.annotation(annotation);
            } else {
                elsewhere.push(snippet(label.file).annotation(annotation));
            }
        }
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        Renderer::plain().render(&[Level::ERROR
            .primary_title(&self.title)
            .element(here)
            .elements(elsewhere)
            .elements(help)])
    }
}

/// The most errors shown at once: drawing one costs time in proportion to its file.
pub const SHOWN: usize = 50;

/// Renders errors in source order, each once.
pub fn render(mut diagnostics: Vec<Diagnostic>, sources: &[Source]) -> String {
    diagnostics.sort_by(|a, b| {
        (a.primary.file, a.primary.bytes.start, &a.title).cmp(&(b.primary.file, b.primary.bytes.start, &b.title))
    });
    diagnostics.dedup();
    let mut blocks: Vec<String> = diagnostics.iter().take(SHOWN).map(|error| error.render(sources)).collect();
    if diagnostics.len() > SHOWN {
        blocks.push(format!("error: there are more errors than the {SHOWN} shown"));
    }
    blocks.join("\n\n")
}

/// The candidate within a third of `name`'s length in edits, ignoring case.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    let allowed = (name.len() / 3).min(4) + usize::from(name.len() == 2);
    candidates
        .into_iter()
        .filter(|candidate| name.len() <= 64 && candidate.as_ref().len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, candidate)| candidate)
}
