use rowjet_runtime::prelude::*;

/// Negative log-likelihood of one right-censored lifetime, whose hazard is exp(eta + growth * time).
#[row(wrt(eta, growth), uniform(growth), order = 2)]
pub fn gompertz(eta: f64, growth: f64, time: f64, died: bool) -> f64 {
    assert!(time >= 0.0, "time must not be negative");
    let cumulative_hazard = eta.exp() * time * exprel(growth * time);
    if died { cumulative_hazard - eta - growth * time } else { cumulative_hazard }
}

/// Negative log-likelihood of a group of such lifetimes, whose hazards share a gamma factor of mean 1.
#[row(wrt(eta, growth, log_variance), ragged(eta, time, died), contract(hessian))]
pub fn frailty(eta: &[f64], growth: f64, log_variance: f64, time: &[f64], died: &[bool]) -> f64 {
    let mut cumulative_hazard = 0.0;
    let mut log_hazards = 0.0;
    let mut deaths = 0.0;
    for i in 0..eta.len() {
        cumulative_hazard += gompertz(eta[i], growth, time[i], false);
        if died[i] {
            log_hazards += eta[i] + growth * time[i] + log_variance;
            deaths += 1.0;
        }
    }
    let shape = (-log_variance).exp();
    (shape + deaths) * (cumulative_hazard / shape).ln_1p() - ln_poch(shape, deaths) - log_hazards
}
