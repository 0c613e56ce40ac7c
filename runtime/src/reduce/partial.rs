//! The layout of a partial result in host memory.

use rowjet_abi::{Access, Axes, Operand};

use super::Op;
use super::fold::Fold;
use crate::array::{Buffer, Element};
use crate::base::CpuPath;

const WORD_BYTES: usize = size_of::<u64>();

/// How a partial result is laid out and combined. It has `width` values for each column of some outputs, and each
/// column starts at a multiple of 8 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Partial<'a> {
    pub outputs: &'a [Operand<'a>],
    pub op: Op,
    /// The instruction set to combine with, which the processor must have.
    pub path: CpuPath,
    /// The values in each column. It is never 0.
    pub width: usize,
}

/// One output's columns within a partial result.
#[derive(Clone, Copy)]
pub(crate) struct Section {
    /// How its values are combined.
    pub fold: Fold,
    /// The bytes from the start of the partial result to its first value.
    pub offset: usize,
    pub columns: usize,
    /// The bytes from one column to the next.
    pub pitch: usize,
}

impl Section {
    /// Its columns in the partial result at this address.
    pub fn within(self, partial: *mut u8) -> Buffer {
        Buffer { address: partial.wrapping_add(self.offset), pitch: self.pitch }
    }

    /// The elements from its start to its end. Those that pad a column are combined like any other, and never read.
    fn len(self) -> usize {
        self.columns * self.pitch / self.fold.size
    }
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
        let words = |output: &Operand<'_>| (self.pitch(output.ty.size()) / WORD_BYTES).saturating_mul(output.count());
        self.outputs.iter().map(words).fold(0, usize::saturating_add)
    }

    /// One for each output, in order.
    pub fn parts(self) -> impl Iterator<Item = Section> {
        let mut end = 0;
        self.outputs.iter().map(move |output| {
            let fold = Fold::new(output.ty, self.op, self.path);
            let part = Section { fold, offset: end, columns: output.count(), pitch: self.pitch(fold.size) };
            end += part.columns * part.pitch;
            part
        })
    }

    /// Makes `into` the result of no rows.
    pub fn clear(self, into: &mut [u64]) {
        let into = into[..self.words()].as_mut_ptr().cast::<u8>();
        for part in self.parts().filter(|part| part.columns > 0) {
            // SAFETY: the part lies within the partial result.
            unsafe { part.fold.clear(into.add(part.offset), part.len()) };
        }
    }

    /// Combines `other` with `into`.
    pub fn combine(self, into: &mut [u64], other: &[u64]) {
        let words = self.words();
        let into = into[..words].as_mut_ptr().cast::<u8>();
        let other = other[..words].as_ptr().cast::<u8>();
        for part in self.parts().filter(|part| part.columns > 0) {
            // SAFETY: the part lies within both partial results.
            unsafe { part.fold.accumulate(into.add(part.offset), other.add(part.offset), 1, part.len()) };
        }
    }
}
