//! Saying what a fit found, or why it found nothing.

use std::io::{Result, Write};

use rowjet::fit::{Solution, Stop};
use rowjet::ndarray::Array1;
use rowjet::runtime::model::NotFiniteRow;
use rowjet::runtime::prelude::ndtr;
use serde_json::json;

use crate::model::{Data, Family};

/// A scale this small is that of rounding error, and not of measured times.
const VANISHED_LOG_SCALE: f64 = -12.0;

pub fn table(
    out: &mut dyn Write,
    terms: &[&str],
    data: &Data,
    solution: &Solution,
    errors: &Array1<f64>,
) -> Result<()> {
    let width = terms.iter().map(|term| term.chars().count()).max().unwrap_or(0);
    writeln!(out, "{:width$}  {:>13}  {:>13}  {:>9}  {:>9}", "", "estimate", "std. error", "z", "p")?;
    for ((term, &estimate), &error) in terms.iter().zip(&solution.coefficients).zip(errors) {
        let z = estimate / error;
        let [estimate, error, p] = [(estimate, 6), (error, 6), (2.0 * ndtr(-z.abs()), 3)].map(significant);
        writeln!(out, "{term:width$}  {estimate:>13}  {error:>13}  {z:>9.2}  {p:>9}")?;
    }
    let events = if data.event.is_empty() { String::new() } else { format!(" with {} events", data.event.sum()) };
    let Solution { log_likelihood, iterations, .. } = solution;
    writeln!(
        out,
        "\nlog-likelihood {log_likelihood:.6} on {} rows{events}, after {iterations} iterations",
        data.y.len()
    )
}

pub fn json(out: &mut dyn Write, data: &Data, solution: &Solution, errors: &Array1<f64>) -> Result<()> {
    let results = json!({
        "coefficients": solution.coefficients.to_vec(),
        "standard_errors": errors.to_vec(),
        "log_likelihood": solution.log_likelihood,
        "rows_used": data.y.len(),
    });
    writeln!(out, "{results}")
}

/// Why a solution is no fit, in terms of the columns.
pub fn failure(family: Family, terms: &[&str], lines: &[u64], solution: &Solution) -> String {
    // After centring, the intercept has a part in nearly everything.
    let named = |coefficients: &[usize]| {
        let covariates = coefficients.strip_prefix(&[0]).filter(|rest| !rest.is_empty()).unwrap_or(coefficients);
        covariates.iter().map(|&position| format!("`{}`", terms[position])).collect::<Vec<_>>()
    };
    match &solution.stop {
        Stop::Collinear { coefficients } => match &named(coefficients)[..] {
            [one] => format!("collinear columns: {one} is constant, so it repeats the intercept; leave it out"),
            all => format!("collinear columns: one of {} follows from the others; leave it out", all.join(", ")),
        },
        Stop::Separation { coefficients } if family == Family::Negbin && coefficients[..] == [terms.len() - 1] => {
            "the fit does not converge: theta goes to infinity, as the counts are not overdispersed; use --model poisson"
                .into()
        }
        Stop::Separation { coefficients } => format!(
            "separation: some outcomes are predicted perfectly, so there is no finite estimate for {}",
            named(coefficients).join(", ")
        ),
        _ if family.parameter() == Some("log_scale") && solution.coefficients[terms.len() - 1] < VANISHED_LOG_SCALE => {
            "the fit does not converge: the scale goes to zero, as the times of the events are predicted exactly; \
             there are too few events for these covariates, or their times are all the same"
                .into()
        }
        stop => {
            let summary = format!("the fit did not converge ({stop}, after {} iterations)", solution.iterations);
            match &solution.not_finite {
                Some(row) => format!("{summary}: a step further, {}", not_finite(terms, lines, row)),
                None => summary,
            }
        }
    }
}

/// A row that is not finite, in terms of the file's lines and columns.
pub fn not_finite(terms: &[&str], lines: &[u64], row: &NotFiniteRow) -> String {
    let line = lines[row.row as usize];
    match row.column {
        Some(column) => format!("in line {line}, `{}` is so large that the derivatives overflow", terms[column]),
        None => format!("in line {line}, {}", row.cause),
    }
}

fn significant((number, digits): (f64, usize)) -> String {
    match number.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e5 => format!("{number:.*}", (digits as f64 - 1.0 - size.log10().floor()) as usize),
        _ => format!("{number:.*e}", digits - 1),
    }
}
