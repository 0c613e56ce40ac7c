//! Differentiates row declarations at build time, and prints them as Rust and as GPU source.
//!
//! A build script needs only [`build`]. [`Declarations`] is the same pipeline in memory, with an interpreter, for
//! tools and tests. The generated code runs on the `rowjet-runtime` crate.

#![forbid(unsafe_code)]

mod assemble;
mod declarations;
mod derive;
mod diagnostic;
mod files;
mod front;
mod graph;
mod hir;
mod interpret;
mod kernel;
mod library;
mod limits;
mod lower;
mod number;
mod pipeline;
mod print;
mod ragged;
mod schedule;
mod signature;
mod taylor;
mod template;
#[doc(hidden)]
pub mod testing;

use std::path::PathBuf;

pub use declarations::{Declarations, Program, Target};
pub use files::{Build, build};
pub use interpret::EvaluationError;
pub use kernel::{Entry, Kernel, Output};
pub use number::{Number, Scalar};
pub use signature::{Argument, ArgumentKind, Field};

/// Why no code was generated. Its text is ready to print, and starts with `error:`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The declarations are wrong. This holds every error of the first stage that found any, in rustc's layout.
    #[error("{0}")]
    Declarations(String),
    /// A file or folder could not be read.
    #[error("error: cannot read {}: {source}", path.display())]
    #[non_exhaustive]
    Read {
        /// Which one.
        path: PathBuf,
        /// Why not.
        source: std::io::Error,
    },
    /// A folder was given that has no declarations.
    #[error("error: there are no .rs files in {}", path.display())]
    #[non_exhaustive]
    EmptyFolder {
        /// Which one.
        path: PathBuf,
    },
    /// A CUDA template's markers are missing, repeated or unknown, or its name is taken.
    #[error("error: {}: {problem}", path.display())]
    #[non_exhaustive]
    Template {
        /// Which one.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The generated file could not be written.
    #[error("error: cannot write {}: {source}", path.display())]
    #[non_exhaustive]
    Write {
        /// Which one.
        path: PathBuf,
        /// Why not.
        source: std::io::Error,
    },
    /// [`Build::run`] was called outside a build script.
    #[error("error: OUT_DIR is not set: generate from build.rs, or use `Declarations::emit`")]
    NotABuildScript,
    /// The thread that the generator works on could not be started.
    #[error("error: cannot start the generator's thread: {0}")]
    Thread(#[source] std::io::Error),
}
