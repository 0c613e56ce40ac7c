//! A Gaussian mixture's log posterior: its likelihood in three stages, and its prior.

use rowjet_runtime::prelude::*;

/// One entry on the diagonal of a precision's triangular factor.
#[row(wrt(q), order = 0, contract(jacobian))]
pub fn diagonal_entry(q: f64) -> f64 {
    q.exp()
}

/// A point's log density in one component, short of a constant. `l` has the factor below its diagonal, by columns.
#[row(wrt(mu, q, diagonal, l), slices(x), order = 0, contract(jacobian))]
pub fn log_component(x: &[f64], mu: &[f64], q: &[f64], diagonal: &[f64], l: &[f64]) -> f64 {
    let d = x.len();
    let mut scaled = vec![0.0; d];
    let mut sum = 0.0;
    for j in 0..d {
        let centred = x[j] - mu[j];
        let entry = scaled[j] + diagonal[j] * centred;
        sum += q[j] - 0.5 * entry * entry;
        let column = j * (2 * d - j - 1) / 2;
        for i in 0..d - j - 1 {
            scaled[j + 1 + i] += l[column + i] * centred;
        }
    }
    sum
}

/// A point's log likelihood, short of a constant, from its log density in each component.
#[row(wrt(components, alpha), slices(components))]
pub fn log_mixture(components: &[f64], alpha: &[f64]) -> f64 {
    let mut terms = components.to_vec();
    for k in 0..terms.len() {
        terms[k] += alpha[k];
    }
    log_sum_exp(&terms)
}

/// The rest of the log posterior: the normalising constants of the `points`, and the Wishart prior. It is one row,
/// whose tables have the numbers of one component after another.
#[row(wrt(alpha, q, l))]
pub fn log_prior(points: f64, m: f64, gamma: f64, alpha: &[f64], q: &[f64], l: &[f64]) -> f64 {
    let dimensions = q.len() / alpha.len();
    let d = dimensions as f64;
    let freedom = d + m + 1.0;
    let mut log_gamma = 0.25 * d * (d - 1.0) * std::f64::consts::PI.ln();
    for j in 0..dimensions {
        log_gamma += ln_gamma(0.5 * (freedom - j as f64));
    }

    let mut squares = 0.0;
    let mut log_determinants = 0.0;
    for i in 0..q.len() {
        squares += (2.0 * q[i]).exp();
        log_determinants += q[i];
    }
    for i in 0..l.len() {
        squares += l[i] * l[i];
    }

    let of_points = -points * (0.5 * d * std::f64::consts::TAU.ln() + log_sum_exp(alpha));
    let of_components = alpha.len() as f64 * (freedom * d * (gamma / std::f64::consts::SQRT_2).ln() - log_gamma);
    of_points + of_components - 0.5 * gamma * gamma * squares + m * log_determinants
}

fn log_sum_exp(x: &[f64]) -> f64 {
    let mut greatest = f64::NEG_INFINITY;
    for i in 0..x.len() {
        greatest = greatest.max(x[i]);
    }
    let mut sum = 0.0;
    for i in 0..x.len() {
        sum += (x[i] - greatest).exp();
    }
    greatest + sum.ln()
}
