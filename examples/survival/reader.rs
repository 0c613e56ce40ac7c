//! Reading a cohort from a CSV file.

#[path = "../support/table.rs"]
mod table;

use std::path::Path;

use crate::cohort::{COLUMNS, Cohort};

/// The rows, and the line that each came from. Columns may come in any order, among others.
pub fn read(path: &Path) -> Result<(Cohort, Vec<u64>), String> {
    let mut cohort = Cohort::default();
    let mut lines = Vec::new();
    table::read(path, &COLUMNS, |line, cells| {
        let mut row = [0.0; 8];
        for ((value, cell), name) in row.iter_mut().zip(cells).zip(COLUMNS) {
            let cell = cell.unwrap_or_default();
            let error = |_| format!("line {line}: `{name}` is {cell:?}, which is not a number such as -1.5 or -inf");
            *value = cell.parse().map_err(error)?;
        }
        cohort.push(row);
        lines.push(line);
        Ok(())
    })?;
    Ok((cohort, lines))
}
