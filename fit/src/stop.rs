//! Why a fit stopped.

use std::fmt;

/// The most coefficients that an explanation lists.
const MOST_LISTED: usize = 10;

/// Why a fit stopped. It displays as its name in snake case, such as `iteration_limit`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum Stop {
    /// The next step is within the tolerance. If the method forms the Hessian, that is positive definite, and the standard
    /// errors have settled.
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
    /// The columns may be independent and the estimates finite, but rounding error hides them.
    #[non_exhaustive]
    IllConditioned {
        /// Those that could not be determined, in rising order.
        coefficients: Vec<usize>,
        /// An entry of a design matrix that hides the rest of its column, if there is one.
        extreme: Option<ExtremeEntry>,
    },
}

/// An entry of a design matrix that is over 10⁷ times the usual one in its column, as a code for a missing value often is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ExtremeEntry {
    /// Its row of the matrix, counted from 0.
    pub row: u64,
    /// The coefficient that multiplies it.
    pub coefficient: usize,
}

impl Stop {
    /// A sentence with the cause and a remedy. Without `names`, coefficients go by their numbers.
    ///
    /// `is_unused` says whether the loss has no curvature in a coefficient on its own.
    pub(crate) fn explanation(&self, names: &[String], is_unused: impl Fn(usize) -> bool) -> String {
        let name =
            |&index: &usize| names.get(index).map_or_else(|| format!("coefficient {index}"), |it| format!("`{it}`"));
        let list = |coefficients: &[usize]| {
            let listed = coefficients.iter().take(MOST_LISTED).map(name).collect::<Vec<_>>().join(", ");
            match coefficients.len().saturating_sub(MOST_LISTED) {
                0 => listed,
                more => format!("{listed} and {more} more"),
            }
        };
        match self {
            Self::Converged => "the fit converged".into(),
            Self::Collinear { coefficients } => match &coefficients[..] {
                [one] => format!("collinear columns: {} does not change the loss; leave it out", name(one)),
                all if all.iter().all(|&coefficient| is_unused(coefficient)) => format!(
                    "collinear columns: {} do not change the loss, as when no row uses them; \
                     leave them out, or give them a penalty",
                    list(all)
                ),
                all => format!("collinear columns: one of {} follows from the others; leave it out", list(all)),
            },
            Self::Separation { coefficients } => {
                format!(
                    "separation: the loss falls for ever, so there is no finite estimate for {}",
                    list(coefficients)
                )
            }
            Self::IllConditioned { extreme: Some(ExtremeEntry { row, coefficient }), .. } => format!(
                "ill-conditioned: the entry for {} in row {row} is so large that it hides the other rows; check that row",
                name(coefficient)
            ),
            Self::IllConditioned { coefficients, extreme: None } => format!(
                "ill-conditioned: rounding error hides the difference between {}; \
                 centre each column, and do so before taking its powers or products, or lower a vast penalty",
                list(coefficients)
            ),
            Self::IterationLimit => "the fit did not converge in the steps allowed".into(),
            Self::Breakdown => "the fit did not converge: no step lowers the loss".into(),
            Self::Cancelled => "the fit was cancelled".into(),
        }
    }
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
            Self::IllConditioned { .. } => "ill_conditioned",
        })
    }
}
