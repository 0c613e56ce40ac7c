//! Fits a model by damped Newton steps: the coefficients that minimise a negative log-likelihood, and their covariance.
//!
//! A [`Solver`] takes the [`Model`](rowjet_runtime::Model) of any generated program, or another [`Objective`], and
//! makes one pass over the data for each point that it tries. A fit has the same bits on the GPU and on any number of
//! threads. Collinear columns, separation and a failure to converge are each a [`Stop`], and have no covariance.

mod curvature;
mod error;
mod objective;
mod search;
mod solution;
mod solver;
#[cfg(test)]
mod tests;
mod verdict;

pub use error::{Error, ObjectiveError};
pub use objective::Objective;
pub use solution::{Progress, Solution, Stop};
pub use solver::Solver;
