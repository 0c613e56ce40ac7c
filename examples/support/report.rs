//! Saying what a fit found, or why it found nothing.

use std::io::{Result, Write};

use rowjet_fit::{ExtremeEntry, Solution, Stop};
use rowjet_runtime::ndarray::Array1;
use rowjet_runtime::prelude::ndtr;
use serde_json::json;

pub const INTERCEPT: &str = "(intercept)";

/// Writes a converged fit, whose coefficients have names. `rows` says what it is of, as in `12 rows with 5 events`.
pub fn table(out: &mut dyn Write, solution: &Solution, errors: &Array1<f64>, rows: &str) -> Result<()> {
    let Solution { names, coefficients, log_likelihood, iterations, .. } = solution;
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    writeln!(out, "{:width$}  {:>13}  {:>13}  {:>9}  {:>9}", "", "estimate", "std. error", "z", "p")?;
    for ((name, &estimate), &error) in names.iter().zip(coefficients).zip(errors) {
        let z = estimate / error;
        let [estimate, error, p] = [(estimate, 6), (error, 6), (2.0 * ndtr(-z.abs()), 3)].map(significant);
        writeln!(out, "{name:width$}  {estimate:>13}  {error:>13}  {z:>9.2}  {p:>9}")?;
    }
    writeln!(out, "\nlog-likelihood {log_likelihood:.6} on {rows}, after {iterations} iterations")
}

pub fn json(out: &mut dyn Write, solution: &Solution, errors: &Array1<f64>, rows: usize) -> Result<()> {
    let results = json!({
        "coefficients": solution.coefficients.to_vec(),
        "standard_errors": errors.to_vec(),
        "log_likelihood": solution.log_likelihood,
        "rows_used": rows,
    });
    writeln!(out, "{results}")
}

/// Why a solution is no fit, in terms of the file's columns and of the line of each row of the design matrix.
pub fn failure(solution: &Solution, lines: &[u64]) -> String {
    let named = |coefficients: &[usize]| {
        let mut names: Vec<&str> = coefficients.iter().map(|&index| solution.names[index].as_str()).collect();
        // After centring, the intercept has a part in nearly everything.
        if names.len() > 1 {
            names.retain(|&name| name != INTERCEPT);
        }
        names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>()
    };
    match &solution.stop {
        Stop::Collinear { coefficients } => match &named(coefficients)[..] {
            [one] => format!("collinear columns: {one} is constant, so it has no effect of its own; leave it out"),
            all => format!(
                "collinear columns: one of {} follows from the others, to 13 digits; \
                 leave it out, or if they are powers, centre the column before taking them",
                all.join(", ")
            ),
        },
        Stop::Separation { coefficients } => format!(
            "separation: some outcomes are predicted perfectly, so there is no finite estimate for {}",
            named(coefficients).join(", ")
        ),
        Stop::IllConditioned { extreme: Some(ExtremeEntry { row, coefficient, .. }), .. } => format!(
            "ill-conditioned: in line {}, `{}` is so extreme that it hides the other rows; \
             if it stands for a missing value, write NA",
            lines[*row as usize], solution.names[*coefficient]
        ),
        _ => solution.explanation(),
    }
}

/// A number to so many significant digits.
pub fn significant((number, digits): (f64, usize)) -> String {
    match number.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e5 => format!("{number:.*}", (digits as f64 - 1.0 - size.log10().floor()) as usize),
        _ => format!("{number:.*e}", digits - 1),
    }
}
