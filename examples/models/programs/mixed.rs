//! A normal random intercept for each group. A row of these programs is a whole group.

use rowjet_runtime::prelude::*;

/// Negative log-likelihood of a group's binary responses.
#[row(wrt(eta, log_sigma), ragged(eta, y), contract(hessian))]
pub fn mixed_logit(eta: &[f64], log_sigma: f64, y: &[f64], nodes: &[f64], weights: &[f64]) -> f64 {
    let loss = |shift: f64| eta.iter().zip(y).map(|(eta, y)| softplus((1.0 - 2.0 * y) * (eta + shift))).sum::<f64>();
    marginal(loss, log_sigma.exp(), nodes, weights)
}

/// Negative log-likelihood of a group's counts.
#[row(wrt(eta, log_sigma), ragged(eta, y), contract(hessian))]
pub fn mixed_poisson(eta: &[f64], log_sigma: f64, y: &[f64], nodes: &[f64], weights: &[f64]) -> f64 {
    // A shift multiplies every mean alike, so the group enters only through sums.
    let mean: f64 = eta.iter().map(|eta| eta.exp()).sum();
    let count: f64 = y.iter().sum();
    let rest: f64 = eta.iter().zip(y).map(|(eta, y)| ln_gamma(y + 1.0) - y * eta).sum();
    rest + marginal(|shift: f64| mean * shift.exp() - count * shift, log_sigma.exp(), nodes, weights)
}

/// −ln E exp(−loss(σ·z)) for a standard normal z, by adaptive Gauss-Hermite quadrature. One node is Laplace's approximation.
fn marginal(loss: impl Fn(f64) -> f64, sigma: f64, nodes: &[f64], weights: &[f64]) -> f64 {
    let joint = |z: f64| loss(sigma * z) + 0.5 * z * z;
    let slope = |z: f64| grad(|z| joint(z), z);
    let mode = find_root(|z| slope(z), 0.0);
    let least = joint(mode);
    let curvature = grad(|z| slope(z), mode);
    let laplace = least + 0.5 * curvature.ln();
    if nodes.len() == 1 {
        return laplace;
    }

    let spread = 1.0 / curvature.sqrt();
    let term = |node: f64| (0.5 * node * node + least - joint(mode + spread * node)).exp();
    laplace - nodes.iter().zip(weights).map(|(&node, weight)| weight * term(node)).sum::<f64>().ln()
}
