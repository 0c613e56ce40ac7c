//! The marginal-slope survival model.

use rowjet_runtime::prelude::*;

/// ln(2π)/2.
const HALF_LN_2PI: f64 = 0.918_938_533_204_672_8;

/// Negative log-likelihood of one subject in the marginal-slope survival model.
///
/// `q0` and `q1` are the baseline probit index at entry and at exit, and `qd` is its time derivative at exit.
/// `q0 = -inf` means no delayed entry. The subject's score is `z`, with variance `cov`, and enters with the slope
/// `scale * slope`. `event` is 1 for an event and 0 for censoring.
///
/// A row of weight 0 is exactly zero. Any other is refused if it has a NaN, a negative `cov`, or an event with
/// `qd <= 0`.
#[row(wrt(q0, q1, qd, slope), uniform(scale), order = 2, contract(third, fourth))]
#[allow(clippy::too_many_arguments)]
pub fn marginal_slope(
    q0: f64,
    q1: f64,
    qd: f64,
    slope: f64,
    weight: f64,
    event: f64,
    z: f64,
    cov: f64,
    scale: f64,
) -> f64 {
    if weight == 0.0 {
        return 0.0;
    }
    let index_is_nan = q0.is_nan() || q1.is_nan() || qd.is_nan() || slope.is_nan();
    let data_is_nan = weight.is_nan() || event.is_nan() || z.is_nan() || cov.is_nan();
    assert!(!(index_is_nan || data_is_nan || scale.is_nan()), "an input is NaN");
    assert!(cov >= 0.0, "cov is negative");
    assert!(event == 0.0 || qd > 0.0, "an event needs qd > 0");
    let shift = scale * slope * z;
    let variance = slope * slope * cov;
    weight * probit_loss(q0, q1, qd, shift, variance, event, scale)
}

/// The loss of one unit of weight, given the shift and the variance that the score adds to the index.
fn probit_loss(q0: f64, q1: f64, qd: f64, shift: f64, variance: f64, event: f64, scale: f64) -> f64 {
    let c = (1.0 + scale * scale * variance).sqrt();
    let e0 = q0 * c + shift;
    let e1 = q1 * c + shift;
    let entry = if q0 == f64::NEG_INFINITY { 0.0 } else { log_ndtr(-e0) };
    let survival = if event == 1.0 { 0.0 } else { (1.0 - event) * log_ndtr(-e1) };
    let density = if event == 0.0 { 0.0 } else { event * (0.5 * e1 * e1 + HALF_LN_2PI - (qd * c).ln()) };
    entry - survival + density
}
