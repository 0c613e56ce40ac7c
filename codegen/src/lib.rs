//! Differentiates row declarations at build time, and prints them as Rust and as GPU source.
//!
//! A build script needs only [`build`]. [`Declarations`] is the same pipeline in memory, with an interpreter, for
//! tools and tests. The generated code runs on the `rowjet-runtime` crate.

#![forbid(unsafe_code)]

mod api;
mod assemble;
mod base;
mod derive;
mod front;
mod graph;
mod hir;
mod interpret;
mod kernel;
mod lower;
mod pipeline;
mod print;
mod schedule;
#[doc(hidden)]
pub mod testing;
mod warnings;

pub use api::build::{Build, build};
pub use api::declarations::Declarations;
pub use base::error::Error;
pub use base::number::{Number, Scalar};
pub use base::signature::{Argument, ArgumentKind, Field};
pub use interpret::EvaluationError;
pub use kernel::{Entry, Kernel, Output, Program};
pub use print::Target;
