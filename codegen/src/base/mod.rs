//! What every stage shares: numbers, the description of arguments, limits and errors.

pub mod diagnostic;
pub mod error;
pub mod limits;
pub mod number;
pub mod signature;
