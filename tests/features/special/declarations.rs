//! Survival likelihoods that need an incomplete gamma function. Each is a negative log-likelihood.

use rowjet_runtime::prelude::*;

/// A gamma time of scale exp(`eta`), right-censored.
#[row(wrt(eta, log_shape), order = 2)]
pub fn gamma(eta: f64, log_shape: f64, time: f64, event: bool) -> f64 {
    let shape = log_shape.exp();
    let x = time / eta.exp();
    if event { x - shape * x.ln() + ln_gamma(shape) + time.ln() } else { -log_gammaincc(shape, x) }
}

/// Stacy's generalised gamma, in which (time/scale)^power is a gamma variable.
#[row(wrt(eta, log_shape, log_power), order = 2)]
pub fn generalised_gamma(eta: f64, log_shape: f64, log_power: f64, time: f64, event: bool) -> f64 {
    let shape = log_shape.exp();
    let z = log_power.exp() * (time.ln() - eta);
    if event { z.exp() - shape * z + ln_gamma(shape) + time.ln() - log_power } else { -log_gammaincc(shape, z.exp()) }
}

/// A gamma time that is known only to lie between two others. They may be 0 and infinity.
#[row(wrt(eta, log_shape), order = 2)]
pub fn interval_censored(eta: f64, log_shape: f64, after: f64, before: f64) -> f64 {
    let log_survival = |time: f64| log_gammaincc(log_shape.exp(), time / eta.exp());
    -log_diff_exp(log_survival(after), log_survival(before))
}
