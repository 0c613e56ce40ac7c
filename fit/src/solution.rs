//! What a fit returns, and what it reports on the way.

use std::fmt;

use rowjet_runtime::Placement;
use rowjet_runtime::model::NotFiniteRow;
use rowjet_runtime::ndarray::{Array1, Array2, ArrayView1};

/// The result of a fit. It is an estimate only if it [converged](Self::converged).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// Why it stopped.
    pub stop: Stop,
    /// The last point reached.
    pub coefficients: Array1<f64>,
    /// The inverse of the Hessian there, if the fit converged.
    pub covariance: Option<Array2<f64>>,
    /// Minus the loss there.
    pub log_likelihood: f64,
    /// The steps taken.
    pub iterations: usize,
    /// The passes over the data, with those at points that were turned down.
    pub passes: usize,
    /// Where the pass at the last point ran, unless the objective is a function.
    pub placement: Option<Placement>,
    /// After a [`Breakdown`](Stop::Breakdown) or at the [`IterationLimit`](Stop::IterationLimit), if the last step of a
    /// model's fit was held back by a loss or a derivative that is not finite: the first row that has one there.
    pub not_finite: Option<NotFiniteRow>,
}

impl Solution {
    /// Whether it reached a minimum that determines every coefficient.
    pub fn converged(&self) -> bool {
        self.stop == Stop::Converged
    }

    /// The square roots of the covariance's diagonal, if the fit converged.
    pub fn standard_errors(&self) -> Option<Array1<f64>> {
        self.covariance.as_ref().map(|covariance| covariance.diag().mapv(f64::sqrt))
    }
}

/// Why a fit stopped. It displays as its name in snake case, such as `iteration_limit`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stop {
    /// The Hessian is positive definite, the next step is within the tolerance, and the standard errors have settled.
    Converged,
    /// Some combination of coefficients does not change the loss, to working precision.
    Collinear {
        /// Those that have a part in such a combination, in rising order.
        coefficients: Vec<usize>,
    },
    /// The columns are independent, but the loss loses its curvature as it falls, so nothing holds some coefficients
    /// back. Complete and quasi-complete separation do this, as does a group with no events.
    Separation {
        /// Those whose standard errors grow without bound, in rising order.
        coefficients: Vec<usize>,
    },
    /// It took the most steps allowed.
    IterationLimit,
    /// No step lowers the loss, although this is no minimum: all are refused, or the derivatives are not the loss's.
    Breakdown,
    /// The progress callback stopped it.
    Cancelled,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::Collinear { .. } => "collinear",
            Self::Separation { .. } => "separation",
            Self::IterationLimit => "iteration_limit",
            Self::Breakdown => "breakdown",
            Self::Cancelled => "cancelled",
        })
    }
}

/// A point that a fit has reached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The steps taken: 0 at the guess.
    pub iterations: usize,
    /// The passes over the data so far.
    pub passes: usize,
    /// The point.
    pub coefficients: ArrayView1<'a, f64>,
    /// Minus the loss there.
    pub log_likelihood: f64,
    /// The length of the next Newton step in standard errors, √(gᵀH⁻¹g), which the tolerance bounds.
    pub distance: f64,
}
