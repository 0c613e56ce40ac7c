//! Reading a model's data from a CSV file.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Write;
use std::iter::zip;
use std::path::Path;

use rowjet_runtime::ndarray::{Array1, Array2};

use super::{names, table};

const MISSING: [&str; 4] = ["", "NA", "NaN", "nan"];

/// The columns that are explained. Any number but `event_value`, which is 1 by default, means censoring.
#[derive(Clone, Copy)]
pub enum Outcome<'a> {
    Time { time: &'a str, event: &'a str, event_value: Option<f64> },
    Binary(&'a str),
    Count(&'a str),
    Real(&'a str),
}

/// The rows that can be used.
pub struct Dataset {
    /// A column of ones, then the covariates.
    pub x: Array2<f64>,
    /// The times or the responses.
    pub y: Array1<f64>,
    /// 1 for an event and 0 for censoring, if the outcomes are times.
    pub event: Array1<f64>,
    /// Each row's text in the column of groups, if there is one.
    pub groups: Vec<String>,
    /// The line that each row comes from.
    pub lines: Vec<u64>,
}

/// Drops the rows with a missing value or a time that is not positive, and counts them in `notes`.
pub fn read(
    file: &Path,
    outcome: Outcome<'_>,
    covariates: &[String],
    group: Option<&str>,
    notes: &mut dyn Write,
) -> Result<Dataset, Box<dyn Error>> {
    let outcomes = match outcome {
        Outcome::Time { time, event, .. } => vec![time, event],
        Outcome::Binary(name) | Outcome::Count(name) | Outcome::Real(name) => vec![name],
    };
    let numeric: Vec<&str> = outcomes.iter().copied().chain(names(covariates)).collect();
    let mut x = Vec::new();
    let mut y = Vec::new();
    let mut codes = Vec::new();
    let mut groups = Vec::new();
    let mut lines = Vec::new();
    let mut dropped = BTreeMap::<&str, usize>::new();
    let visit = |line, cells: &[&str]| {
        let row: Vec<f64> = zip(&numeric, cells).map(|(name, cell)| number(name, cell)).collect::<Result<_, _>>()?;
        let refuse = |allowed| Err(format!("`{}` is {}, but must be {allowed}", numeric[0], row[0]));
        match outcome {
            _ if cells.iter().any(|cell| MISSING.contains(cell)) => *dropped.entry("a missing value").or_default() += 1,
            Outcome::Time { .. } if row[0] <= 0.0 => *dropped.entry("a time that is not positive").or_default() += 1,
            Outcome::Binary(_) if row[0] != 0.0 && row[0] != 1.0 => return refuse("0 or 1"),
            Outcome::Count(_) if row[0] < 0.0 || row[0].fract() != 0.0 => return refuse("a whole number, 0 or more"),
            _ => {
                y.push(row[0]);
                codes.extend_from_slice(&row[1..outcomes.len()]);
                x.extend([1.0].iter().chain(&row[outcomes.len()..]));
                groups.extend(cells.get(numeric.len()).map(|group| group.to_string()));
                lines.push(line);
            }
        }
        Ok(())
    };
    let columns = [&numeric, group.as_slice()].concat();
    table::read(file, &columns, visit).map_err(|error| format!("{}: {error}", file.display()))?;

    for (cause, count) in dropped {
        writeln!(notes, "note: dropped {count} row{} with {cause}", if count == 1 { "" } else { "s" })?;
    }
    if let Outcome::Time { event, event_value, .. } = outcome {
        let code = event_value.unwrap_or(1.0);
        if !codes.is_empty() && !codes.contains(&code) {
            return Err(format!("there are no events: `{event}` is never {code}; see --event-value").into());
        }
        if let (None, Some(other)) = (event_value, codes.iter().find(|&&code| code != 0.0 && code != 1.0)) {
            writeln!(notes, "note: `{event}` = 1 is taken as an event and {other} as censoring; see --event-value")?;
        }
        codes.iter_mut().for_each(|other| *other = f64::from(*other == code));
    }
    let x = Array2::from_shape_vec((y.len(), 1 + numeric.len() - outcomes.len()), x)?;
    Ok(Dataset { x, y: y.into(), event: codes.into(), groups, lines })
}

/// A finite number, a truth value as R, pandas and spreadsheets write it, or NaN for a missing value.
fn number(name: &str, cell: &str) -> Result<f64, String> {
    match cell.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ if MISSING.contains(&cell) => Ok(f64::NAN),
        _ if cell.eq_ignore_ascii_case("true") => Ok(1.0),
        _ if cell.eq_ignore_ascii_case("false") => Ok(0.0),
        _ => Err(format!("`{name}` is {cell:?}, which is not a number such as -1.5 or 2e6, or NA")),
    }
}
