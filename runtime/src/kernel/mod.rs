//! The contract with generated code: how a kernel is described, and what its CPU code is built from.
//!
//! A description is plain data. Running one takes a [`Plan`], and making a plan is `unsafe`: that is where generated code
//! promises that its code matches its description. Everything that a caller passes later is checked.

mod capacities;
mod columns;
mod compiled;
mod description;
mod halves;
mod one_row;
mod plan;
mod records;
mod refusal;
mod rows;
mod runner;
mod scatter;
mod tile;
pub mod vector;

pub(crate) use capacities::*;
pub use columns::*;
pub use compiled::*;
pub use description::*;
pub use halves::*;
pub use one_row::*;
pub use plan::*;
pub use records::*;
pub use refusal::*;
pub use rows::*;
pub(crate) use runner::*;
pub use scatter::*;
pub use tile::*;
