//! Turns each page of the manual into a module of tests. docs/testing.md says how a block is covered.

#[allow(dead_code, reason = "only the tests follow links")]
mod pages;

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pages::{Block, Page};
use rowjet_codegen::Build;

/// Every block in these languages is tested without a setup: Python by python/tests, and the others in `checks/`.
const NEED_NO_SETUP: [&str; 4] = ["console", "python", "sh", "toml"];

/// The manual is written for its readers, and so leaves values unused, loops plain and data borrowed.
const ALLOWED: &str = "#[allow(unused, clippy::complexity, clippy::style)]";

fn main() {
    for path in ["../../README.md", "../../docs", "declarations", "setups"] {
        println!("cargo::rerun-if-changed={path}");
    }
    let manual = pages::manual();
    let mut modules = String::new();
    let mut uncovered = Vec::new();
    for page in &manual {
        let mut splicer = Splicer { manual: &manual, page, used: HashSet::new() };
        modules += &splicer.modules();
        let unused = splicer.unused().filter(|block| !NEED_NO_SETUP.contains(&block.language.as_str()));
        uncovered.extend(unused.map(|block| &block.position));
    }
    write("pages.rs", &format!("{modules}const UNCOVERED: &[&str] = &{uncovered:?};\n"));
}

/// Puts the blocks of a page where its setups ask for them.
struct Splicer<'a> {
    manual: &'a [Page],
    page: &'a Page,
    /// The positions of the blocks that something has taken.
    used: HashSet<&'a str>,
}

impl<'a> Splicer<'a> {
    /// The page's tests, and its declarations as plain Rust. This also generates its programs.
    fn modules(&mut self) -> String {
        let name = name_of(self.page);
        let tests = self.splice(&format!("setups/{name}.rs"));
        let mut modules = module(&name, &tests);

        let mut declarations = self.splice(&format!("declarations/{name}.rs"));
        for block in self.take("rust", "#[row") {
            declarations += &labelled(block);
        }
        if !declarations.is_empty() {
            declarations += "use rowjet_runtime::prelude::*;\n";
            modules += &module(&format!("{name}_declarations"), &declarations);
            self.generate(&out_dir().join(format!("{name}_declarations.module.rs")));
        }
        modules
    }

    fn generate(&mut self, declarations: &Path) {
        let mut build = Build::new().name(name_of(self.page)).path(declarations);
        // A CUDA block with a marker is a template, whose file is named after its kernel.
        for block in self.take("cpp", "/*@") {
            let (_, kernel) = block.code.split_once("__global__ void ").expect("a template has a kernel");
            let (kernel, _) = kernel.split_once('(').unwrap();
            build = build.cuda_template(write(&format!("{kernel}.cu"), &block.code));
        }
        if let Err(error) = build.run() {
            panic!("the declarations of {} are refused:\n{error}", self.page.path.display());
        }
    }

    /// A setup with its markers replaced, or nothing if the page has none.
    fn splice(&mut self, path: &str) -> String {
        if !Path::new(path).exists() {
            return String::new();
        }
        let setup = std::fs::read_to_string(path).unwrap();
        let setup = self.replace(&setup, "example!(\"", "\");", labelled);
        let setup = setup.replace("include_programs!()", &format!("include_programs!({:?})", name_of(self.page)));
        self.replace(&setup, "text!(\"", "\")", |block| format!("{:?}", block.code))
    }

    fn replace(&mut self, setup: &str, open: &str, close: &str, show: impl Fn(&Block) -> String) -> String {
        let mut pieces = setup.split(open);
        let mut replaced = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (marker, rest) = piece.split_once(close).expect("a marker is closed");
            replaced += &show(self.find(marker));
            replaced += rest;
        }
        replaced
    }

    /// The one block of the page that has the marker's words. `language.md: words` borrows one from that page.
    fn find(&mut self, marker: &str) -> &'a Block {
        let (page, words) = match marker.split_once(".md: ") {
            Some((name, words)) => (self.manual.iter().find(|page| name_of(page) == name).expect(marker), words),
            None => (self.page, marker),
        };
        let found: Vec<&Block> = page.blocks.iter().filter(|block| block.code.contains(words)).collect();
        let [block] = found[..] else {
            panic!("a setup needs one block of {} with `{words}`, and there are {}", page.path.display(), found.len());
        };
        self.used.insert(&block.position);
        block
    }

    /// Takes each block in this language that has these words, unless a setup has.
    fn take(&mut self, language: &str, words: &str) -> Vec<&'a Block> {
        let wanted = |block: &&Block| block.language == language && block.code.contains(words);
        let blocks: Vec<&Block> = self.unused().filter(wanted).collect();
        self.used.extend(blocks.iter().map(|block| block.position.as_str()));
        blocks
    }

    fn unused(&self) -> impl Iterator<Item = &'a Block> {
        self.page.blocks.iter().filter(|block| !self.used.contains(block.position.as_str()))
    }
}

/// The name of a page's module and of its setups: `own_kernels` for `docs/own-kernels.md`.
fn name_of(page: &Page) -> String {
    page.path.file_stem().unwrap().to_string_lossy().to_lowercase().replace('-', "_")
}

/// A block's code after its position, which a reader of rustc's errors needs.
fn labelled(block: &Block) -> String {
    format!("// {}\n{}", block.position, block.code)
}

/// Writes a module's file, and gives the item that declares it.
fn module(name: &str, code: &str) -> String {
    let path = write(&format!("{name}.module.rs"), code);
    format!("{ALLOWED}\n#[path = {path:?}]\nmod {name};\n")
}

fn write(name: &str, text: &str) -> PathBuf {
    let path = out_dir().join(name);
    let mut file = File::create(&path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    // `Build` has Cargo watch its inputs, and one that is newer than this run would start another.
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    path
}

fn out_dir() -> PathBuf {
    std::env::var_os("OUT_DIR").unwrap().into()
}
