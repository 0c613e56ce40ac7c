//! Reading a model's data from a CSV file.

#[path = "../support/table.rs"]
mod table;

use rowjet::ndarray::Array2;

use crate::command::Arguments;
use crate::model::{Data, Family};

/// What was made of a file.
pub struct Account {
    /// The line that each row of the data comes from.
    pub lines: Vec<u64>,
    /// On the rows that were dropped, and on the codes of events.
    pub remarks: Vec<String>,
}

/// The rows that can be used.
pub fn read(arguments: &Arguments) -> Result<(Data, Account), String> {
    let Arguments { file, model, time, event, event_value, response, .. } = arguments;
    let outcomes: Vec<&str> = [time, event, response].into_iter().flatten().map(String::as_str).collect();
    let names: Vec<&str> = outcomes.iter().copied().chain(arguments.covariates()).collect();
    let mut x = Vec::new();
    let mut y = Vec::new();
    let mut codes = Vec::new();
    let mut lines = Vec::new();
    let mut row = Vec::new();
    let mut missing = 0;
    let mut not_positive = 0;
    table::read(file, &names, |line, cells| {
        row.clear();
        for (cell, name) in cells.iter().zip(&names) {
            row.extend(number(*cell).map_err(|cause| format!("line {line}: `{name}` {cause}"))?);
        }
        if row.len() < names.len() {
            missing += 1;
            return Ok(());
        }
        let first = row[0];
        let refuse = |allowed| Err(format!("line {line}: `{}` is {first}, but must be {allowed}", names[0]));
        match model {
            Family::Weibull | Family::Lognormal | Family::Loglogistic if first <= 0.0 => {
                not_positive += 1;
                return Ok(());
            }
            Family::Weibull | Family::Lognormal | Family::Loglogistic => {
                y.push(first.ln());
                codes.push(row[1]);
            }
            Family::Logit | Family::Probit if first != 0.0 && first != 1.0 => return refuse("0 or 1"),
            _ if first < 0.0 || first.fract() != 0.0 => return refuse("a whole number, 0 or more"),
            _ => y.push(first),
        }
        lines.push(line);
        x.push(1.0);
        x.extend(&row[outcomes.len()..]);
        Ok(())
    })?;

    let dropped = [(missing, "a missing value"), (not_positive, "a time that is not positive")];
    let remark = |(count, cause)| format!("dropped {count} row{} with {cause}", if count == 1 { "" } else { "s" });
    let mut remarks: Vec<String> = dropped.into_iter().filter(|(count, _)| *count > 0).map(remark).collect();
    let code = event_value.unwrap_or(1.0);
    if !codes.is_empty() && !codes.contains(&code) {
        return Err(format!("there are no events: `{}` is never {code}; see --event-value", names[1]));
    }
    if let (None, Some(other)) = (event_value, codes.iter().find(|&&code| code != 0.0 && code != 1.0)) {
        remarks.push(format!("`{}` = 1 is taken as an event and {other} as censoring; see --event-value", names[1]));
    }
    let x =
        Array2::from_shape_vec((y.len(), 1 + names.len() - outcomes.len()), x).map_err(|error| error.to_string())?;
    let event = codes.iter().map(|&other| f64::from(other == code)).collect();
    Ok((Data { x, y: y.into(), event }, Account { lines, remarks }))
}

/// `None` for a missing value.
fn number(cell: Option<&str>) -> Result<Option<f64>, String> {
    match cell.ok_or("is past the end of the row")? {
        "" | "NA" => Ok(None),
        cell => match cell.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(Some(number)),
            _ => Err(format!("is {cell:?}, which is not a number such as -1.5 or 2e6, or NA")),
        },
    }
}
