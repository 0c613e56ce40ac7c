//! How long a row's arrays of run-time length may be, and how that grows when a row needs more.

use std::ops::Deref;

use rowjet_abi::Extent;
use smallvec::SmallVec;

use super::Kernel;
use crate::base::Error;

const STEP: usize = Extent::CAPACITY_STEP;

/// A number of entries for each extent of a kernel.
pub(crate) type Needs = SmallVec<[usize; 8]>;

/// The entries that a row has room for, in each extent of a kernel. A row's scratch memory is always within the limit.
#[derive(Clone, Debug)]
pub(crate) struct Capacities {
    kernel: &'static Kernel,
    /// The most bytes that one row may have.
    limit: usize,
    entries: Needs,
}

impl Capacities {
    /// `expected` is a guess at each need, or is empty. A guess is never the cause of an error.
    pub fn first(kernel: &'static Kernel, expected: &[usize], limit: usize) -> Result<Self, Error> {
        let extents = kernel.signature.extents.len();
        let least = Self { kernel, limit, entries: Needs::from_elem(STEP, extents) }.within_limit()?;
        if extents == 0 || expected.len() != extents {
            return Ok(least);
        }
        Ok(least.holding(expected.iter().copied()).within_limit().unwrap_or(least))
    }

    /// The bytes of one row's scratch memory. It saturates.
    pub fn row_bytes(&self) -> usize {
        let signature = &self.kernel.signature;
        let parts = signature.extents.iter().zip(&self.entries);
        let bytes = parts.map(|(extent, entries)| entries.saturating_mul(extent.entry_bytes));
        bytes.fold(signature.scratch_bytes, usize::saturating_add)
    }

    fn is_for_the_same_kernel(&self, other: &Self) -> bool {
        std::ptr::eq(self.kernel, other.kernel)
    }

    /// Whether a row with these needs does not fit.
    pub fn is_short(&self, needs: &[usize]) -> bool {
        needs.iter().zip(&self.entries).any(|(need, capacity)| need > capacity)
    }

    /// Makes room for these needs, and for more, since a row that stops early does not know all that it will need.
    ///
    /// The error is that they are past the limit. The capacities are then as they were.
    pub fn raise(&mut self, needs: &[usize]) -> Result<(), Error> {
        let exact = self.holding(needs.iter().copied()).within_limit()?;
        let doubled = |(&need, &capacity): (&usize, &usize)| match need > capacity {
            true => need.max(capacity.saturating_mul(2)),
            false => capacity,
        };
        let generous = self.holding(needs.iter().zip(&self.entries).map(doubled));
        *self = generous.within_limit().unwrap_or_else(|_| exact.filling_the_limit());
        Ok(())
    }

    /// The least capacities that hold so many entries.
    fn holding(&self, entries: impl Iterator<Item = usize>) -> Self {
        let rounded = |entries: usize| entries.max(1).checked_next_multiple_of(STEP).unwrap_or(usize::MAX);
        Self { entries: entries.map(rounded).collect(), ..*self }
    }

    fn within_limit(self) -> Result<Self, Error> {
        let bytes = self.row_bytes();
        match bytes <= self.limit {
            true => Ok(self),
            false => Err(Error::ScratchLimit { kernel: self.kernel.name, bytes, limit: self.limit }),
        }
    }

    /// Gives each extent an equal part of the bytes that are left, so that a row reaches the limit in a few attempts.
    fn filling_the_limit(mut self) -> Self {
        let part = (self.limit - self.row_bytes()) / self.entries.len().max(1);
        for (entries, extent) in self.entries.iter_mut().zip(self.kernel.signature.extents) {
            *entries = entries.saturating_add(part / extent.entry_bytes.max(1) / STEP * STEP);
        }
        self
    }
}

impl PartialEq for Capacities {
    fn eq(&self, other: &Self) -> bool {
        self.is_for_the_same_kernel(other) && self.limit == other.limit && self.entries == other.entries
    }
}

impl Deref for Capacities {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.entries
    }
}
