//! The contract with generated code: how a kernel is described, and what its CPU code is built from.
//!
//! A description is plain data. Running one takes a [`Plan`], and making a plan is `unsafe`: that is where generated code
//! promises that its code matches its description. Everything that a caller passes later is checked.

mod compiled;
mod description;
mod halves;
mod plan;
mod records;
mod refusal;
mod tile;
pub mod vector;

pub use compiled::*;
pub use description::*;
pub use halves::*;
pub use plan::*;
pub use records::*;
pub use refusal::*;
pub use tile::*;
