use rowjet_runtime::prelude::*;

/// Negative log-likelihood of one right-censored lifetime, whose hazard is exp(eta + growth * time).
#[row(wrt(eta, growth), uniform(growth), order = 2)]
pub fn gompertz(eta: f64, growth: f64, time: f64, died: bool) -> f64 {
    assert!(time >= 0.0, "time must not be negative");
    let cumulative_hazard = eta.exp() * time * exprel(growth * time);
    if died { cumulative_hazard - eta - growth * time } else { cumulative_hazard }
}
