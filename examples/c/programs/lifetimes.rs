use rowjet_runtime::prelude::*;

/// Negative log-likelihood of a right-censored Weibull time. `event` is 1 for an event and 0 for censoring.
#[row(wrt(eta, log_scale), uniform(log_scale), order = 2)]
pub fn weibull(eta: f64, log_scale: f64, time: f64, event: f64) -> f64 {
    assert!(time > 0.0, "time must be positive");
    assert!(event == 0.0 || event == 1.0, "event must be 0 or 1");
    let z = (time.ln() - eta) * (-log_scale).exp();
    z.exp() - event * (z - log_scale - time.ln())
}

/// Ends the follow-up at `limit`, and says whether that cut the time short.
#[row(uniform(limit))]
pub fn censor(time: &mut f64, limit: f64) -> bool {
    let is_cut = *time > limit;
    *time = time.min(limit);
    is_cut
}

/// Whether a subject is still followed at a time.
#[row]
pub fn at_risk(time: f64, at: f64) -> bool {
    time >= at
}
