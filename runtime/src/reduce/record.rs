//! The layout of a partial result in host memory.

use super::Op;
use super::fold::Fold;
use crate::CpuPath;
use crate::kernel::Operand;

/// One row of `width` values for each column of some outputs, each starting at a multiple of 8 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub outputs: &'a [Operand],
    pub op: Op,
    /// One that the processor has.
    pub path: CpuPath,
    /// Never 0.
    pub width: usize,
}

impl Record<'_> {
    /// The bytes from one column of an output to its next.
    pub fn pitch(self, size: usize) -> usize {
        self.width.saturating_mul(size).div_ceil(8).saturating_mul(8)
    }

    /// Its length in 64-bit words. It saturates, so that a record too large to allocate says so.
    pub fn words(self) -> usize {
        let words = |output: &Operand| (self.pitch(output.size) / 8).saturating_mul(output.dims.iter().product());
        self.outputs.iter().map(words).fold(0, usize::saturating_add)
    }

    /// How to combine each column, and its offset in bytes.
    pub fn columns(self) -> impl Iterator<Item = (Fold, usize)> {
        let folds = self.outputs.iter().flat_map(move |output| {
            std::iter::repeat_n(Fold::new(output.ty, self.op, self.path), output.dims.iter().product())
        });
        folds.scan(0, move |end, fold| Some((fold, std::mem::replace(end, *end + self.pitch(fold.size)))))
    }

    /// Makes `into` the result of no rows.
    pub fn clear(self, into: &mut [u64]) {
        let into = into[..self.words()].as_mut_ptr().cast::<u8>();
        for (fold, offset) in self.columns() {
            // SAFETY: the column lies within the record.
            unsafe { fold.clear(into.add(offset), self.width) };
        }
    }

    /// Combines `other` with `into`.
    pub fn combine(self, into: &mut [u64], other: &[u64]) {
        let words = self.words();
        let (into, other) = (into[..words].as_mut_ptr().cast::<u8>(), other[..words].as_ptr().cast::<u8>());
        for (fold, offset) in self.columns() {
            // SAFETY: the column lies within both records.
            unsafe { fold.accumulate(into.add(offset), other.add(offset), 1, self.width) };
        }
    }
}
