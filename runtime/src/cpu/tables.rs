//! A kernel's tables and the lengths of its slices, as its CPU code takes them.

use std::cell::Cell;

use rowjet_abi::Access;

use crate::array::Bound;
use crate::base::Error;
use crate::kernel::{CpuTable, Kernel};

/// What is the same for every row and every thread, besides the uniform words.
#[derive(Default)]
pub(crate) struct Tables {
    pub tables: Vec<CpuTable>,
    pub slice_lengths: Vec<usize>,
}

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static TABLES: Cell<Tables> = Cell::default();
}

impl Tables {
    /// Calls `work` with these host tables, copying any that is not row-major.
    ///
    /// `input_columns` gives the columns of the kernel's input in some position, and is asked only about slices.
    pub fn with<'a, R>(
        kernel: &Kernel,
        tables: impl Iterator<Item = Bound<'a>>,
        input_columns: impl Fn(usize) -> usize,
        work: impl FnOnce(&Tables) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let mut own = TABLES.try_with(Cell::take).unwrap_or_default();
        let mut copies = Vec::new();
        own.tables.clear();
        for table in tables {
            own.tables.push(CpuTable { address: table.row_major_table(&mut copies)?, len: table.view.shape()[0] });
        }
        let slices = kernel.signature.inputs.iter().enumerate().filter(|(_, input)| input.access == Access::Slice);
        own.slice_lengths.clear();
        own.slice_lengths.extend(slices.map(|(position, _)| input_columns(position)));
        let result = work(&own);
        let _ = TABLES.try_with(|cell| cell.set(own));
        result
    }
}
