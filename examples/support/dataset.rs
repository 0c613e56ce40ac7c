//! Reading a model's data from a CSV file.

use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::path::Path;

use rowjet_runtime::ndarray::{Array1, Array2};

use super::table;

/// The columns to read.
pub struct Request<'a> {
    pub outcome: Outcome<'a>,
    pub covariates: &'a [String],
    pub has_intercept: bool,
    /// A column of any text.
    pub group: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub enum Outcome<'a> {
    /// Any number but `event_value`, which is 1 by default, means censoring.
    Time {
        time: &'a str,
        event: &'a str,
        event_value: Option<f64>,
    },
    Binary(&'a str),
    Count(&'a str),
    Real(&'a str),
}

/// The rows that can be used.
pub struct Dataset {
    /// A column of ones if there is an intercept, then the covariates.
    pub x: Array2<f64>,
    /// The times or the responses.
    pub y: Array1<f64>,
    /// 1 for an event and 0 for censoring, if the outcomes are times.
    pub event: Array1<f64>,
    /// The number of each row's group, in the order in which they first appear, if there are groups.
    pub groups: Vec<usize>,
    /// The line that each row comes from.
    pub lines: Vec<u64>,
}

/// The names in a list from the command line, which may have spaces and a comma at its end.
pub fn names(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|name| name.trim()).filter(|name| !name.is_empty())
}

impl Request<'_> {
    /// Drops the rows with a missing value or a time that is not positive, and counts them in `notes`.
    pub fn read(&self, file: &Path, notes: &mut dyn Write) -> Result<Dataset, Box<dyn Error>> {
        let (dataset, remarks) = self.rows(file).map_err(|error| format!("{}: {error}", file.display()))?;
        remarks.iter().try_for_each(|remark| writeln!(notes, "note: {remark}"))?;
        Ok(dataset)
    }

    fn rows(&self, file: &Path) -> Result<(Dataset, Vec<String>), String> {
        let outcomes = match self.outcome {
            Outcome::Time { time, event, .. } => vec![time, event],
            Outcome::Binary(name) | Outcome::Count(name) | Outcome::Real(name) => vec![name],
        };
        let numeric: Vec<&str> = outcomes.iter().copied().chain(names(self.covariates)).collect();
        let columns: Vec<&str> = numeric.iter().copied().chain(self.group).collect();
        let mut x = Vec::new();
        let mut y = Vec::new();
        let mut codes = Vec::new();
        let mut groups = Vec::new();
        let mut group_numbers = HashMap::new();
        let mut lines = Vec::new();
        let mut row = Vec::new();
        let mut missing = 0;
        let mut not_positive = 0;
        table::read(file, &columns, |line, cells| {
            row.clear();
            let mut group = None;
            let mut is_complete = true;
            for (position, (&cell, name)) in cells.iter().zip(&columns).enumerate() {
                match cell.ok_or_else(|| format!("line {line}: `{name}` is past the end of the row"))? {
                    "" | "NA" | "NaN" | "nan" => is_complete = false,
                    cell if position == numeric.len() => group = Some(cell),
                    cell => row.push(number(cell).ok_or_else(|| {
                        format!("line {line}: `{name}` is {cell:?}, which is not a number such as -1.5 or 2e6, or NA")
                    })?),
                }
            }
            if !is_complete {
                missing += 1;
                return Ok(());
            }
            let first = row[0];
            let refuse = |allowed| Err(format!("line {line}: `{}` is {first}, but must be {allowed}", columns[0]));
            match self.outcome {
                Outcome::Time { .. } if first <= 0.0 => {
                    not_positive += 1;
                    return Ok(());
                }
                Outcome::Time { .. } => codes.push(row[1]),
                Outcome::Binary(_) if first != 0.0 && first != 1.0 => return refuse("0 or 1"),
                Outcome::Count(_) if first < 0.0 || first.fract() != 0.0 => return refuse("a whole number, 0 or more"),
                _ => {}
            }
            y.push(first);
            x.extend(self.has_intercept.then_some(1.0));
            x.extend(&row[outcomes.len()..]);
            let next_number = group_numbers.len();
            groups.extend(group.map(|group| *group_numbers.entry(group.to_owned()).or_insert(next_number)));
            lines.push(line);
            Ok(())
        })?;

        let dropped = [(missing, "a missing value"), (not_positive, "a time that is not positive")];
        let remark = |(count, cause)| format!("dropped {count} row{} with {cause}", if count == 1 { "" } else { "s" });
        let mut remarks: Vec<String> = dropped.into_iter().filter(|(count, _)| *count > 0).map(remark).collect();
        let event = match self.outcome {
            Outcome::Time { event, event_value, .. } => events(event, &codes, event_value, &mut remarks)?,
            _ => Array1::zeros(0),
        };
        let width = usize::from(self.has_intercept) + numeric.len() - outcomes.len();
        let x = Array2::from_shape_vec((y.len(), width), x).map_err(|error| error.to_string())?;
        Ok((Dataset { x, y: y.into(), event, groups, lines }, remarks))
    }
}

/// 1 where the column `name` has the code of an event, and otherwise 0.
fn events(name: &str, codes: &[f64], given: Option<f64>, remarks: &mut Vec<String>) -> Result<Array1<f64>, String> {
    let code = given.unwrap_or(1.0);
    if !codes.is_empty() && !codes.contains(&code) {
        return Err(format!("there are no events: `{name}` is never {code}; see --event-value"));
    }
    if let (None, Some(other)) = (given, codes.iter().find(|&&code| code != 0.0 && code != 1.0)) {
        remarks.push(format!("`{name}` = 1 is taken as an event and {other} as censoring; see --event-value"));
    }
    Ok(codes.iter().map(|&other| f64::from(other == code)).collect())
}

/// A finite number, or a truth value as R, pandas and spreadsheets write it.
fn number(cell: &str) -> Option<f64> {
    let truth = || ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word)).map(|it| it as f64);
    cell.parse().ok().filter(|number: &f64| number.is_finite()).or_else(truth)
}
