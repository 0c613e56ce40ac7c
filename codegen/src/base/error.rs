//! The one error that the generator gives its callers.

use std::path::PathBuf;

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
    /// [`Build::run`](crate::Build::run) was called outside a build script.
    #[error("error: OUT_DIR is not set: generate from build.rs, or use `Declarations::emit`")]
    NotABuildScript,
    /// The thread that the generator works on could not be started.
    #[error("error: cannot start the generator's thread: {0}")]
    Thread(#[source] std::io::Error),
}
