//! One thread's sums of the outputs that rows scatter to.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use rowjet_abi::Operand;

use super::share::KEPT_BYTES;
use crate::array::numbers::write_bits;
use crate::base::{CpuPath, Error};
use crate::kernel::{ScatterSink, Scattered};
use crate::reduce::{Partial, ScatteredSum};

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static SUMS: Cell<Vec<ScatteredSum>> = Cell::default();
}

/// The sums over one task's rows.
#[derive(Debug)]
pub(super) struct ScatteredSums<'a> {
    /// The kernel's outputs, up to the last that is scattered to.
    outputs: &'a [Operand<'a>],
    path: CpuPath,
    /// One for each of those outputs, whether or not it is scattered to.
    sums: RefCell<Vec<ScatteredSum>>,
    /// The row of the batch that the task starts at.
    first_row: usize,
    /// The first failure to allocate, which the kernel has no way to return.
    error: RefCell<Option<Error>>,
}

/// Takes the logs of these rows of the batch, and ignores those of the padding after them.
#[derive(Debug)]
pub(super) struct Sink<'a> {
    pub sums: &'a ScatteredSums<'a>,
    pub rows: Range<usize>,
}

impl<'a> ScatteredSums<'a> {
    /// `None` if no output is scattered to. The processor must have `path`.
    pub fn new(outputs: &'a [Operand<'a>], path: CpuPath) -> Option<Self> {
        let outputs = &outputs[..=outputs.iter().rposition(Operand::is_scattered)?];
        let mut sums = SUMS.try_with(Cell::take).unwrap_or_default();
        sums.resize_with(outputs.len(), ScatteredSum::default);
        Some(Self { outputs, path, sums: RefCell::new(sums), first_row: 0, error: RefCell::new(None) })
    }

    /// Starts a task at this row of the batch.
    pub fn start(&mut self, first_row: usize) -> Result<(), Error> {
        self.first_row = first_row;
        let sums = self.sums.get_mut().iter_mut().zip(self.outputs);
        sums.filter(|(_, output)| output.is_scattered()).try_for_each(|(sum, output)| sum.clear(output.count()))
    }

    /// Writes the sums to their columns of a partial result of all outputs, whose width is 1.
    ///
    /// # Safety
    ///
    /// Those columns must be writable by this thread alone.
    pub unsafe fn finish(&mut self, partial: Partial<'_>, into: *mut u8) -> Result<(), Error> {
        self.error.take().map_or(Ok(()), Err)?;
        let sums = self.sums.get_mut().iter_mut().zip(self.outputs).zip(partial.parts());
        for ((sum, output), part) in sums.filter(|((_, output), _)| output.is_scattered()) {
            for (column, bits) in sum.finish(output.ty, self.path)?.enumerate() {
                // SAFETY: the partial result has a column for each entry of the sum, as the caller promises.
                unsafe { write_bits(into.add(part.offset + column * part.pitch), part.fold.size, bits) };
            }
        }
        Ok(())
    }
}

impl Drop for ScatteredSums<'_> {
    fn drop(&mut self) {
        let sums = self.sums.take();
        if sums.iter().map(ScatteredSum::bytes).sum::<usize>() <= KEPT_BYTES {
            let _ = SUMS.try_with(|cell| cell.set(sums));
        }
    }
}

impl ScatterSink for Sink<'_> {
    fn add(&self, output: usize, first: usize, logs: &[&[Scattered]]) {
        let ScatteredSums { outputs, path, sums, first_row, error } = self.sums;
        let logs = &logs[..logs.len().min(self.rows.len().saturating_sub(first))];
        let row_in_task = self.rows.start + first - first_row;
        let mut error = error.borrow_mut();
        if error.is_none() {
            *error = sums.borrow_mut()[output].add(outputs[output].ty, *path, row_in_task, logs).err();
        }
    }
}
