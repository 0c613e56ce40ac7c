//! Fitting a polynomial to the sign function. A row is one of the points from -1 to 1.

use rowjet_runtime::prelude::*;

#[row(wrt(coefficients), uniform(points))]
pub fn half_squared_residual(point: u32, points: u32, coefficients: &[f64]) -> f64 {
    let t = -1.0 + f64::from(point) * 2.0 / (f64::from(points) - 1.0);
    let sign = if t == 0.0 { 0.0 } else { t.signum() };
    let mut fitted = 0.0;
    for power in (0..coefficients.len()).rev() {
        fitted = fitted * t + coefficients[power];
    }
    0.5 * (sign - fitted) * (sign - fitted)
}
