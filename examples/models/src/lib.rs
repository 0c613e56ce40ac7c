//! Three models that a statistics package would build on rowjet. Each has a declaration in `programs/`, a module here that
//! binds and fits it, and a command line.

pub mod cox;
pub mod mixed;
pub mod spline;
#[path = "../../support/mod.rs"]
mod support;

pub use support::{Run, main};

/// The generated programs.
pub mod programs {
    rowjet_runtime::include_programs!();
}
