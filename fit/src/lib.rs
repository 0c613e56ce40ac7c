//! Fits a model: the coefficients that minimise a negative log-likelihood and its penalties, and their covariance.
//!
//! A [`Solver`] takes the [`Model`](rowjet_runtime::Model) of any generated program, or another [`Objective`], and
//! makes one pass over the data for each point that it tries. A fit has the same bits on the GPU and on any number of
//! threads. Collinear columns, separation and a failure to converge are each a [`Stop`], and have no covariance.

mod algebra;
mod course;
mod curvature;
mod error;
mod iterative;
mod method;
mod newton;
mod objective;
mod parts;
mod passes;
mod penalty;
mod plan;
mod rows;
mod search;
mod solution;
mod solver;
mod stop;
mod symmetric;
#[cfg(test)]
mod tests;

pub use course::Progress;
pub use error::{Error, ObjectiveError};
pub use method::Method;
pub use objective::Objective;
pub use penalty::Penalty;
pub use solution::Solution;
pub use solver::Solver;
pub use stop::{ExtremeEntry, Stop};
pub use symmetric::Symmetric;
