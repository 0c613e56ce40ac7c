//! A Gaussian mixture's log posterior: a row for each point, and one for the prior.

use rowjet_runtime::prelude::*;

/// A point's log likelihood, short of the normalising constant. Each table but `alpha` has the numbers of one component
/// after another. `q` has the logarithms of the diagonal of a precision's factor, and `l` the rest of it, by columns.
#[row(wrt(alpha, mu, q, l), slices(x))]
pub fn log_density(x: &[f64], alpha: &[f64], mu: &[f64], q: &[f64], l: &[f64]) -> f64 {
    let d = x.len();
    let mut terms = vec![0.0; alpha.len()];
    for k in 0..alpha.len() {
        let mut scaled = vec![0.0; d];
        let mut term = alpha[k];
        for j in 0..d {
            let centred = x[j] - mu[k * d + j];
            let entry = scaled[j] + q[k * d + j].exp() * centred;
            term += q[k * d + j] - 0.5 * entry * entry;
            let column = k * (d * (d - 1) / 2) + j * (2 * d - j - 1) / 2;
            for i in 0..d - j - 1 {
                scaled[j + 1 + i] += l[column + i] * centred;
            }
        }
        terms[k] = term;
    }
    log_sum_exp(&terms)
}

/// The rest of the log posterior: the normalising constants of the `points`, and the Wishart prior.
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
