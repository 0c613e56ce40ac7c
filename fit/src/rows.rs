//! Finding the row that made a fit fail. Rows are counted from the start of the first part.

use rowjet_runtime::model::NotFiniteRow;
use rowjet_runtime::ndarray::Array1;
use rowjet_runtime::{Device, Model};

use crate::curvature::Curvature;
use crate::{Error, ExtremeEntry, Stop};

/// An entry that is this many times the usual one in its column outweighs it by 10¹⁴ in the Hessian.
const EXTREME: f64 = 1e7;
/// Entries this many times the usual one make a coefficient's last bit move their row's linear predictor by about 10⁻⁴.
const PAST_ROUNDING: f64 = 1e12;
/// The usual entry is the one that this share of those other than zero fall short of. Most may be extreme.
const USUAL: f64 = 0.25;
/// The most columns that are searched. Each takes a pass.
const MOST_COLUMNS: usize = 64;

/// The first row that is not finite at coefficients which gave no point.
pub(crate) fn first_not_finite(
    models: &[Model<'_>],
    device: &Device,
    coefficients: &Array1<f64>,
) -> Result<Option<NotFiniteRow>, Error> {
    if !coefficients.iter().all(|x| x.is_finite()) {
        return Ok(None);
    }
    let mut earlier_rows = 0;
    for model in models {
        match model.first_not_finite(device, coefficients) {
            Ok(Some(mut found)) => {
                found.row += earlier_rows;
                return Ok(Some(found));
            }
            Ok(None) => earlier_rows += model.rows() as u64,
            Err(rowjet_runtime::Error::Refused { .. }) => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(None)
}

/// Calls a failure ill-conditioned if one of its columns has an extreme entry. That entry hides the other rows, so the sums
/// cannot show that the columns are collinear or that the outcomes are separated.
///
/// A fit that converged has a `curvature`. It fails too if entries in several of its columns are so extreme that their row's
/// linear predictor is only the rounding error of the coefficients.
pub(crate) fn blame_extreme_entry(
    models: &[Model<'_>],
    stop: Stop,
    curvature: Option<&Curvature>,
) -> Result<Stop, Error> {
    let named = match (&stop, curvature) {
        (Stop::Collinear { coefficients } | Stop::Separation { coefficients }, _) => Some(coefficients.clone()),
        (Stop::IllConditioned { coefficients, .. }, _) => Some(coefficients.clone()),
        (Stop::Converged, Some(curvature)) if !curvature.weak.is_empty() => Some(curvature.undetermined(|_, _| true)),
        (Stop::Breakdown, _) => None,
        _ => return Ok(stop),
    };
    let ratio = if stop == Stop::Converged { PAST_ROUNDING } else { EXTREME };
    let all = || (0..models.first().map_or(0, Model::coefficients)).collect();
    for coefficient in named.clone().unwrap_or_else(all).into_iter().take(MOST_COLUMNS) {
        if let Some(row) = extreme_row(models, coefficient, ratio)? {
            let coefficients = named.unwrap_or_else(|| vec![coefficient]);
            return Ok(Stop::IllConditioned { coefficients, extreme: Some(ExtremeEntry { row, coefficient }) });
        }
    }
    Ok(stop)
}

/// The first row with the largest entry of a column, if that is over `ratio` times the usual one.
fn extreme_row(models: &[Model<'_>], coefficient: usize, ratio: f64) -> Result<Option<u64>, Error> {
    let mut sizes = Vec::new();
    let mut largest = 0.0;
    let mut largest_row = None;
    let mut earlier_rows = 0;
    for model in models {
        for (row, value) in model.design_entries(coefficient)? {
            sizes.push(value.abs());
            if value.abs() > largest {
                largest = value.abs();
                largest_row = Some(earlier_rows + row);
            }
        }
        earlier_rows += model.rows() as u64;
    }
    let rank = (USUAL * sizes.len() as f64) as usize;
    Ok(largest_row.filter(|_| largest > ratio * *sizes.select_nth_unstable_by(rank, f64::total_cmp).1))
}
