//! Derivatives that are not finite although differences find a slope.
//!
//! Such a derivative is wrong, unless it has only caught its NaN from one that is rightly not finite: the infinity or NaN
//! at a singular point spreads to the orders above, and through the zeros of a direction. That is known only once
//! every derivative at the point has been judged.

use super::CheckError;
use super::differences::{Estimate, Verdict};

/// The suspects at one point.
#[derive(Default)]
pub(super) struct Suspects {
    /// The error for each, and the highest order that it can have caught its NaN from.
    errors: Vec<(CheckError, usize)>,
    /// The lowest order of a derivative that is not finite and has no slope by differences either.
    singular_order: Option<usize>,
}

impl Suspects {
    /// Takes in the verdict on a derivative of this order. `is_along_a_direction` if it is a sum of several partials.
    pub fn note(
        &mut self,
        verdict: Verdict,
        order: usize,
        is_along_a_direction: bool,
        error: impl FnOnce(Estimate) -> CheckError,
    ) {
        match verdict {
            Verdict::NotFinite(Some(estimate)) => {
                self.errors.push((error(estimate), if is_along_a_direction { order } else { order - 1 }));
            }
            Verdict::NotFinite(None) => {
                self.singular_order = Some(self.singular_order.map_or(order, |lowest| lowest.min(order)));
            }
            _ => {}
        }
    }

    /// Fails with the first that has no excuse.
    pub fn finish(self) -> Result<(), CheckError> {
        let is_wrong = |&(_, reach): &(CheckError, usize)| self.singular_order.is_none_or(|order| order > reach);
        self.errors.into_iter().find(is_wrong).map_or(Ok(()), |(error, _)| Err(error))
    }
}
