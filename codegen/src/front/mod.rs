//! The front end: source text in, typed declarations (`hir.rs`) out. No syn type leaves this module.
//!
//! Each folder uses only those listed before it:
//! - `syntax` parses a file, and refuses Rust that is not in the declaration language;
//! - `standard` has the parts of Rust's standard library that declarations can use;
//! - `typeck` resolves names and infers types;
//! - `program` reads `#[row(..)]`, and checks that a function can be called on batches.

mod program;
pub mod standard;
mod syntax;
mod typeck;

use std::cell::OnceCell;

use crate::base::diagnostic::{Diagnostic, Source};
use crate::hir::Module;
use typeck::Checker;
use typeck::items::Items;

/// Checks every declaration in the first `user_files` sources, and what they use of the math library in the rest.
pub fn check(sources: &[Source], user_files: usize) -> Result<Module, Vec<Diagnostic>> {
    let mut files = Vec::new();
    let mut errors = Vec::new();
    for (file, source) in sources[..user_files].iter().enumerate() {
        match syntax::parse::parse(file, &source.text) {
            Ok(syntax) => files.push(syntax),
            Err(error) => errors.push(error),
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let library: Vec<OnceCell<syn::File>> = sources[user_files..].iter().map(|_| OnceCell::new()).collect();
    let items = Items::collect(sources, &files, &library, &mut errors);
    // Each use of a refused item would be one more error.
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut checker = Checker::new(sources, items, errors);
    let mut programs = program::declare(&mut checker, user_files);
    programs.sort_by_key(|program| program.span.file);
    let functions = checker.check_bodies()?;
    Ok(Module { functions, programs })
}
