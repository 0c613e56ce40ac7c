//! Why a fit of one of these likelihoods found nothing.

use rowjet::fit::{Solution, Stop};
use rowjet::runtime::model::NotFiniteRow;

use crate::model::Family;
use crate::support::report;

/// A scale this small is that of rounding error, and not of measured times.
const VANISHED_LOG_SCALE: f64 = -12.0;

pub fn explain(family: Family, lines: &[u64], solution: &Solution) -> String {
    let last = solution.coefficients.len() - 1;
    let has_no_scale = family.parameter() == Some("log_scale") && solution.coefficients[last] < VANISHED_LOG_SCALE;
    match (&solution.stop, &solution.not_finite) {
        (Stop::Breakdown | Stop::IterationLimit, _) if has_no_scale => {
            "the fit does not converge: the scale goes to zero, as the times of the events are predicted exactly; \
             there are too few events for these covariates, or their times are all the same"
                .into()
        }
        (stop, Some(row)) => {
            format!("the fit did not converge ({stop}): a step further, {}", not_finite(&solution.names, lines, row))
        }
        _ => report::failure(solution, lines),
    }
}

/// A row that is not finite, in terms of the file's lines and columns.
pub fn not_finite(names: &[String], lines: &[u64], row: &NotFiniteRow) -> String {
    let line = lines[row.row as usize];
    match row.column {
        Some(column) => format!("in line {line}, `{}` is so large that the derivatives overflow", names[column]),
        None => format!("in line {line}, {}", row.cause),
    }
}
