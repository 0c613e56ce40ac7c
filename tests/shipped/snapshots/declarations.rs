//! Programs whose generated code is pinned beside that of the shipped ones.

/// Negative log-likelihood of one right-censored Weibull observation.
#[row(wrt(eta, log_scale), uniform(log_scale), order = 2)]
pub fn weibull(eta: f64, log_scale: f64, log_time: f64, event: f64) -> f64 {
    assert!(event == 0.0 || event == 1.0, "event must be 0 or 1");
    let z = (log_time - eta) * (-log_scale).exp();
    z.exp() - event * (z - log_scale - log_time)
}

/// A Taylor program with a long array, which each direction keeps in scratch memory.
#[row(taylor(x), uniform(steps))]
pub fn smoothed(x: &[f64; 100], steps: u32) -> f64 {
    let mut u = *x;
    for _ in 0..steps {
        for i in 1..100 {
            u[i] = 0.5 * (u[i - 1] + u[i] * u[i]);
        }
    }
    u[99]
}
