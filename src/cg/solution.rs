//! What a solve returns.

use std::fmt;
use std::time::Duration;

use crate::ndarray::{Array, Dimension, Ix2};
use crate::runtime::Placement;

/// The result of a solve.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<D: Dimension = Ix2> {
    /// The last good iterate of each column. It is row-major, with the shape of the right-hand side.
    pub x: Array<f64, D>,
    /// How each column fared. A vector is one column.
    pub columns: Vec<Column>,
    /// Where the iterations ran.
    pub placement: Placement,
    /// The time spent iterating, without setting up and fetching the solution.
    pub iteration_time: Duration,
}

impl<D: Dimension> Solution<D> {
    /// Whether every column converged.
    pub fn converged(&self) -> bool {
        self.columns.iter().all(|column| column.stop == Stop::Converged)
    }
}

/// How one column of a solve fared.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Column {
    /// Why it stopped.
    pub stop: Stop,
    /// The steps that it completed.
    pub iterations: usize,
    /// ‖b‖.
    pub rhs_norm: f64,
    /// The last ‖r‖, as the recurrence has it.
    pub residual_norm: f64,
    /// ‖b − Ax‖, computed from the solution. Rounding can leave it larger than the recurrence's.
    pub true_residual_norm: f64,
    /// The coefficients of its steps, if [`Solver::traces`](super::Solver::traces) asked for them.
    pub trace: Option<Trace>,
}

/// The coefficients of one column, one of each for every completed step.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Trace {
    /// The step lengths, rᵀz / pᵀAp. Without preconditioning z is r.
    pub alpha: Vec<f64>,
    /// rᵀz after each step over rᵀz before it.
    pub beta: Vec<f64>,
}

/// Why a column stopped. It displays as `converged`, `iteration_limit`, `breakdown` or `inaccurate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stop {
    /// ‖r‖ ≤ tolerance·‖b‖, and the true residual is not far above that.
    Converged,
    /// It took the most iterations allowed.
    IterationLimit,
    /// pᵀAp ≤ 0, so the operator is not positive definite; or a number was not finite.
    Breakdown,
    /// The recurrence met the tolerance, but ‖b − Ax‖/‖b‖ is over both 100 times the tolerance and 1e-6.
    ///
    /// The operator is singular or nearly so, or the guess was far larger than the solution.
    Inaccurate,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration_limit",
            Self::Breakdown => "breakdown",
            Self::Inaccurate => "inaccurate",
        })
    }
}
