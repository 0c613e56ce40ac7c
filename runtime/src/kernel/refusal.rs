//! A row that failed a check, and the word in which a GPU reports the lowest such row.

#[cfg(feature = "cuda")]
use rowjet_abi::CHECK_BITS;

use super::Kernel;
use crate::base::Error;

/// What stands for the check of each lane of a tile in which some row needs more than the capacities.
pub const SHORT: u32 = u32::MAX;

/// A row that failed a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The row's position among those that were computed together.
    pub row: usize,
    /// Which check failed, counting from 1.
    pub check: u32,
}

impl Refusal {
    /// The status word while no row has been refused.
    #[cfg(feature = "cuda")]
    pub(crate) const NONE: u64 = u64::MAX;

    /// From a status word. The least of several words is that of the lowest row.
    #[cfg(feature = "cuda")]
    pub(crate) fn from_word(word: u64) -> Option<Self> {
        let row = (word >> CHECK_BITS) as usize;
        let check = (word % (1 << CHECK_BITS)) as u32;
        (word != Self::NONE).then_some(Self { row, check })
    }

    /// The message of its check, among those of a kernel.
    pub(crate) fn message(self, checks: &[&'static str]) -> Option<&'static str> {
        checks.get((self.check as usize).checked_sub(1)?).copied()
    }
}

impl Kernel {
    /// The error for a status word whose rows count from `first_row`, if it holds a refusal.
    #[cfg(feature = "cuda")]
    pub(crate) fn check_status(&self, word: u64, first_row: usize) -> Result<(), Error> {
        match Refusal::from_word(word) {
            Some(refusal) => Err(self.refused(Refusal { row: first_row + refusal.row, ..refusal })),
            None => Ok(()),
        }
    }

    #[cold]
    pub(crate) fn refused(&self, refusal: Refusal) -> Error {
        match refusal.message(self.checks) {
            Some(message) => Error::Refused { kernel: self.name, row: refusal.row as u64, message },
            None => self.mismatch(),
        }
    }
}
