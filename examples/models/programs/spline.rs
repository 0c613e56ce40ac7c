//! The responses of a spline regression. REML takes their third derivatives.

use rowjet_runtime::prelude::*;

/// Half a squared residual: the negative log-likelihood of a normal response with variance 1, less its constant.
#[row(wrt(eta), order = 3)]
pub fn gaussian(eta: f64, y: f64) -> f64 {
    0.5 * (y - eta) * (y - eta)
}

/// Negative log-likelihood of a binary response.
#[row(wrt(eta), order = 3)]
pub fn logit(eta: f64, y: f64) -> f64 {
    softplus((1.0 - 2.0 * y) * eta)
}

/// Negative log-likelihood of a count.
#[row(wrt(eta), order = 3)]
pub fn poisson(eta: f64, y: f64) -> f64 {
    eta.exp() - y * eta + ln_gamma(y + 1.0)
}
