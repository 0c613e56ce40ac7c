//! The layout of a partial result in host memory.

use rowjet_abi::{Access, Axes};

use super::Op;
use super::fold::Fold;
use crate::array::Element;
use crate::base::CpuPath;
use crate::kernel::Operand;

const WORD_BYTES: usize = size_of::<u64>();

/// How a partial result is laid out and combined. It has `width` values for each column of some outputs, and each
/// column starts at a multiple of 8 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Partial<'a> {
    pub outputs: &'a [Operand],
    pub op: Op,
    /// The instruction set to combine with, which the processor must have.
    pub path: CpuPath,
    /// The values in each column. It is never 0.
    pub width: usize,
}

/// One column of a partial result.
#[derive(Clone, Copy)]
pub(crate) struct PartialColumn {
    /// How its values are combined.
    pub fold: Fold,
    /// The bytes from the start of the partial result to its first value.
    pub offset: usize,
}

impl Partial<'static> {
    /// For `width` values of one type.
    pub fn of<T: Element>(op: Op, path: CpuPath, width: usize) -> Self {
        let outputs = const { &[Operand::new("result", T::TYPE, &[], Axes::All, Access::Write)] };
        Self { outputs, op, path, width }
    }
}

impl Partial<'_> {
    /// The bytes from one column of an output to its next.
    pub fn pitch(self, size: usize) -> usize {
        self.width.saturating_mul(size).div_ceil(WORD_BYTES).saturating_mul(WORD_BYTES)
    }

    /// Its length in 64-bit words. It saturates, so that one too large to allocate says so.
    pub fn words(self) -> usize {
        let words = |output: &Operand| (self.pitch(output.ty.size()) / WORD_BYTES).saturating_mul(output.count());
        self.outputs.iter().map(words).fold(0, usize::saturating_add)
    }

    /// The columns of every output, in order.
    pub fn columns(self) -> impl Iterator<Item = PartialColumn> {
        let folds_of =
            move |output: &Operand| std::iter::repeat_n(Fold::new(output.ty, self.op, self.path), output.count());
        let mut end = 0;
        self.outputs.iter().flat_map(folds_of).map(move |fold| {
            let offset = end;
            end += self.pitch(fold.size);
            PartialColumn { fold, offset }
        })
    }

    /// Makes `into` the result of no rows.
    pub fn clear(self, into: &mut [u64]) {
        let into = into[..self.words()].as_mut_ptr().cast::<u8>();
        for PartialColumn { fold, offset } in self.columns() {
            // SAFETY: the column lies within the partial result.
            unsafe { fold.clear(into.add(offset), self.width) };
        }
    }

    /// Combines `other` with `into`.
    pub fn combine(self, into: &mut [u64], other: &[u64]) {
        let words = self.words();
        let into = into[..words].as_mut_ptr().cast::<u8>();
        let other = other[..words].as_ptr().cast::<u8>();
        for PartialColumn { fold, offset } in self.columns() {
            // SAFETY: the column lies within both partial results.
            unsafe { fold.accumulate(into.add(offset), other.add(offset), 1, self.width) };
        }
    }
}
