use rowjet_runtime::prelude::*;

/// Negative log-likelihood of one waiting time under a gamma distribution.
#[row(wrt(shape, rate), uniform(shape, rate), order = 2)]
pub fn gamma(shape: f64, rate: f64, time: f64) -> f64 {
    assert!(time > 0.0, "time must be positive");
    ln_gamma(shape) - shape * rate.ln() - (shape - 1.0) * time.ln() + rate * time
}
