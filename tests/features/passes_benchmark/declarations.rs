//! The programs whose passes are timed.

use rowjet_runtime::prelude::*;

/// A count, less its constant.
#[row(wrt(eta), order = 2)]
pub fn poisson(eta: f64, y: f64) -> f64 {
    eta.exp() - y * eta
}

/// Binary responses with a normal random intercept, by Laplace's approximation.
#[row(wrt(eta, log_sigma), ragged(eta, y), contract(hessian))]
pub fn laplace(eta: &[f64], log_sigma: f64, y: &[f64]) -> f64 {
    let sigma = log_sigma.exp();
    let loss = |shift: f64| eta.iter().zip(y).map(|(eta, y)| softplus((1.0 - 2.0 * y) * (eta + shift))).sum::<f64>();
    let joint = |z: f64| loss(sigma * z) + 0.5 * z * z;
    let slope = |z: f64| grad(|z| joint(z), z);
    let mode = find_root(|z| slope(z), 0.0);
    joint(mode) + 0.5 * grad(|z| slope(z), mode).ln()
}

/// Cox's partial likelihood with no ties, over subjects from the latest time to the earliest.
#[row(wrt(eta), ragged(eta, event), contract(hessian))]
pub fn risk_sets(eta: &[f64], event: &[f64]) -> f64 {
    let mut loss = 0.0;
    let mut at_risk = 0.0;
    for i in 0..eta.len() {
        at_risk += eta[i].exp();
        loss += event[i] * (at_risk.ln() - eta[i]);
    }
    loss
}
