//! Reads the manual. The build script and the tests both use this.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// A Markdown file.
pub struct Page {
    /// Its path from the root of the repository.
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    /// The text of each heading.
    pub headings: Vec<String>,
    /// Where each link and image leads.
    pub links: Vec<String>,
}

/// A code block.
pub struct Block {
    /// Its page and line, as in `docs/rust.md:8`.
    pub position: String,
    /// What follows its fence. An indented block has none.
    pub language: String,
    pub code: String,
}

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// The README, and every page of `docs/`.
pub fn manual() -> Vec<Page> {
    let names = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut paths: Vec<PathBuf> = names.map(|name| Path::new("docs").join(name)).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.push("README.md".into());
    paths.sort();
    paths.into_iter().map(Page::read).collect()
}

impl Page {
    pub fn read(path: PathBuf) -> Page {
        let source = std::fs::read_to_string(root().join(&path)).unwrap();
        let mut page = Page { path, blocks: Vec::new(), headings: Vec::new(), links: Vec::new() };
        // The text since the last heading or block began.
        let mut text = String::new();
        let mut language = String::new();
        for (event, bytes) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. } | Tag::CodeBlock(CodeBlockKind::Indented)) => text.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))) => {
                    text.clear();
                    language = label.into_string();
                }
                Event::Text(more) | Event::Code(more) => text += &more,
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::End(TagEnd::CodeBlock) => {
                    let line = source[..bytes.start].matches('\n').count() + 1;
                    let position = format!("{}:{line}", page.path.display());
                    page.blocks.push(Block { position, language: std::mem::take(&mut language), code: text.clone() });
                }
                _ => {}
            }
        }
        page
    }
}
