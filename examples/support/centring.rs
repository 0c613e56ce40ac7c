//! Fitting covariates less their medians.
//!
//! A Hessian squares the ratio of a column's size to its spread, so a column of timestamps would otherwise cost more passes
//! and some digits. A mean would not do: one far outlier carries it away from all the other rows.

use rowjet_fit::Solution;
use rowjet_runtime::ndarray::{Array1, Array2, ArrayViewMut2, Axis, s};

/// The most rows that a median is taken from.
const MEDIAN_ROWS: usize = 1024;

/// Subtracts its median from each column, and returns those. There must be a row.
pub fn centre(mut covariates: ArrayViewMut2<'_, f64>) -> Array1<f64> {
    let sample = covariates.slice(s![..;covariates.nrows().div_ceil(MEDIAN_ROWS), ..]);
    let medians =
        sample.map_axis(Axis(0), |column| *column.to_vec().select_nth_unstable_by(column.len() / 2, f64::total_cmp).1);
    covariates -= &medians;
    medians
}

/// Puts the medians back into the intercept, which is the first coefficient. The covariates' come next.
pub fn restore(solution: &mut Solution, medians: &Array1<f64>) {
    let mut back = Array2::eye(solution.coefficients.len());
    back.slice_mut(s![0, 1..1 + medians.len()]).scaled_add(-1.0, medians);
    solution.coefficients = back.dot(&solution.coefficients);
    solution.covariance = solution.covariance.take().map(|covariance| back.dot(&covariance).dot(&back.t()));
}
