//! The layout of a partial result in host memory.

use rowjet_abi::{Access, Axes};

use super::Op;
use super::fold::Fold;
use crate::array::Element;
use crate::base::CpuPath;
use crate::kernel::Operand;

/// How a partial result is laid out and combined. It has `width` values for each column of some outputs, and each
/// column starts at a multiple of 8 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Partial<'a> {
    pub outputs: &'a [Operand],
    pub op: Op,
    /// One that the processor has.
    pub path: CpuPath,
    /// Never 0.
    pub width: usize,
}

impl Partial<'static> {
    /// For `width` values of one type.
    pub fn of<T: Element>(op: Op, path: CpuPath, width: usize) -> Self {
        let outputs =
            const { &[Operand { name: "result", ty: T::TYPE, dims: &[], axes: Axes::All, access: Access::Write }] };
        Self { outputs, op, path, width }
    }
}

impl Partial<'_> {
    /// The bytes from one column of an output to its next.
    pub fn pitch(self, size: usize) -> usize {
        self.width.saturating_mul(size).div_ceil(8).saturating_mul(8)
    }

    /// Its length in 64-bit words. It saturates, so that one too large to allocate says so.
    pub fn words(self) -> usize {
        let words = |output: &Operand| (self.pitch(output.ty.size()) / 8).saturating_mul(output.count());
        self.outputs.iter().map(words).fold(0, usize::saturating_add)
    }

    /// How to combine each column, and its offset in bytes.
    pub fn columns(self) -> impl Iterator<Item = (Fold, usize)> {
        let folds = self
            .outputs
            .iter()
            .flat_map(move |output| std::iter::repeat_n(Fold::new(output.ty, self.op, self.path), output.count()));
        folds.scan(0, move |end, fold| Some((fold, std::mem::replace(end, *end + self.pitch(fold.size)))))
    }

    /// Makes `into` the result of no rows.
    pub fn clear(self, into: &mut [u64]) {
        let into = into[..self.words()].as_mut_ptr().cast::<u8>();
        for (fold, offset) in self.columns() {
            // SAFETY: the column lies within the partial result.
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
