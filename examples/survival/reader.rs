//! Reading a cohort from a CSV file.

#[path = "../support/table.rs"]
mod table;

use std::path::Path;

use crate::cohort::{COLUMNS, Cohort};

/// The rows, and the line that each came from. Columns may come in any order, among others.
pub fn read(path: &Path) -> Result<(Cohort, Vec<u64>), String> {
    let mut cohort: Cohort = Cohort::default();
    let mut lines = Vec::new();
    table::read(path, &COLUMNS, |line, cells| {
        for ((column, cell), name) in cohort.0.iter_mut().zip(cells).zip(COLUMNS) {
            let number = cell.parse().ok().filter(|number: &f64| !number.is_nan());
            column.push(number.ok_or_else(|| format!("`{name}` is {cell:?}: missing, or not a number"))?);
        }
        lines.push(line);
        Ok(())
    })?;
    Ok((cohort, lines))
}
