//! The upper part of the fixed tree, built from left to right out of whole subtrees.

use super::Partial;
use crate::base::Error;

/// A binary counter of leaves, with the result of one subtree for each bit that is set, the largest first.
///
/// Every call between two of [`clear`](Self::clear) must be given the same [`Partial`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    stack: Vec<u64>,
    leaves: u64,
}

impl Tree {
    /// Starts again, keeping the memory.
    pub fn clear(&mut self) {
        self.leaves = 0;
    }

    /// The bytes that it holds on to.
    pub fn bytes(&self) -> usize {
        self.stack.capacity() * 8
    }

    /// Where to write the result of the next subtree, before it is pushed.
    pub fn next(&mut self, partial: Partial<'_>) -> Result<&mut [u64], Error> {
        let (words, height) = (partial.words(), self.leaves.count_ones() as usize);
        let end = words.saturating_mul(height + 1);
        if let Some(more) = end.checked_sub(self.stack.len()) {
            self.stack.try_reserve(more).map_err(|_| Error::HostOutOfMemory { bytes: more.saturating_mul(8) })?;
            self.stack.resize(end, 0);
        }
        Ok(&mut self.stack[end - words..end])
    }

    /// Adds the subtree in [`next`](Self::next), of `2^level` leaves. Those so far must be a multiple of that.
    pub fn push(&mut self, partial: Partial<'_>, level: u32) {
        self.fold_down(partial, (self.leaves >> level).trailing_ones());
        self.leaves += 1 << level;
    }

    /// The result of all leaves, after which the tree is empty.
    ///
    /// It starts from the identity, which for a sum is +0. So a sum is never -0, and it cannot show whether missing
    /// leaves were skipped or taken as zeros.
    pub fn finish(&mut self, partial: Partial<'_>) -> Result<&[u64], Error> {
        partial.clear(self.next(partial)?);
        self.fold_down(partial, self.leaves.count_ones());
        self.clear();
        Ok(&self.stack[..partial.words()])
    }

    /// Carries the next subtree into the `count` before it.
    fn fold_down(&mut self, partial: Partial<'_>, count: u32) {
        let (words, height) = (partial.words(), self.leaves.count_ones() as usize);
        for below in (height - count as usize..height).rev() {
            let (left, right) = self.stack[below * words..].split_at_mut(words);
            partial.combine(left, right);
        }
    }
}
