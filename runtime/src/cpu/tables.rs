//! A kernel's tables, as its CPU code takes them.

use std::cell::Cell;

use crate::array::Bound;
use crate::base::Error;
use crate::kernel::CpuTable;

/// What is the same for every row and every thread, besides the uniform words.
#[derive(Default)]
pub(crate) struct Tables {
    pub tables: Vec<CpuTable>,
}

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static TABLES: Cell<Tables> = Cell::default();
}

impl Tables {
    /// Calls `work` with these host tables, copying any that is not row-major.
    pub fn with<'a, R>(
        tables: impl Iterator<Item = Bound<'a>>,
        work: impl FnOnce(&Tables) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let mut own = TABLES.try_with(Cell::take).unwrap_or_default();
        let mut copies = Vec::new();
        own.tables.clear();
        for table in tables {
            own.tables.push(CpuTable { address: table.row_major_table(&mut copies)?, len: table.view.shape()[0] });
        }
        let result = work(&own);
        let _ = TABLES.try_with(|cell| cell.set(own));
        result
    }
}
