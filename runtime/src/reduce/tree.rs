//! The upper part of a reduction's binary tree, built from left to right out of whole subtrees.

use super::Partial;
use crate::base::Error;

/// The results of the complete subtrees so far.
///
/// It works as a binary counter. After 6 leaves it holds the results of a subtree of 4 and one of 2. A 7th leaf adds a
/// subtree of 1, and an 8th carries through all three, leaving one of 8.
///
/// To add a subtree, write its result to [`next`](Self::next) and then [`push`](Self::push) it. Every call between two
/// of [`clear`](Self::clear) must be given the same [`Partial`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    /// One partial result for each bit that is set in `leaves`, the largest subtree first.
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
        self.stack.capacity() * size_of::<u64>()
    }

    /// Where to write the result of the next subtree, before it is pushed.
    pub fn next(&mut self, partial: Partial<'_>) -> Result<&mut [u64], Error> {
        let words = partial.words();
        let end = words.saturating_mul(self.height() + 1);
        if let Some(more) = end.checked_sub(self.stack.len()) {
            let out_of_memory = |_| Error::HostOutOfMemory { bytes: more.saturating_mul(size_of::<u64>()) };
            self.stack.try_reserve(more).map_err(out_of_memory)?;
            self.stack.resize(end, 0);
        }
        Ok(&mut self.stack[end - words..end])
    }

    /// Adds the subtree in [`next`](Self::next), of `2^level` leaves. Those so far must be a multiple of that.
    pub fn push(&mut self, partial: Partial<'_>, level: u32) {
        let carries = (self.leaves >> level).trailing_ones();
        self.carry(partial, carries as usize);
        self.leaves += 1 << level;
    }

    /// The result of all leaves, after which the tree is empty.
    ///
    /// It starts from the identity, which for a sum is +0. So a sum is never -0, and it cannot show whether missing
    /// leaves were skipped or taken as zeros.
    pub fn finish(&mut self, partial: Partial<'_>) -> Result<&[u64], Error> {
        partial.clear(self.next(partial)?);
        self.carry(partial, self.height());
        self.clear();
        Ok(&self.stack[..partial.words()])
    }

    /// How many partial results are on the stack.
    fn height(&self) -> usize {
        self.leaves.count_ones() as usize
    }

    /// Combines the result in [`next`](Self::next) with the top `count` of the stack, from the top down. The lowest of
    /// them is left with the total.
    fn carry(&mut self, partial: Partial<'_>, count: usize) {
        let words = partial.words();
        let height = self.height();
        for below in (height - count..height).rev() {
            let (left, right) = self.stack[below * words..].split_at_mut(words);
            partial.combine(left, right);
        }
    }
}
