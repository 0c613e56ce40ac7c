//! Cox's partial likelihood. A row of this program is a whole stratum.

use rowjet_runtime::prelude::*;

/// Negative log partial likelihood, with Efron's ties.
///
/// The subjects go from the latest time to the earliest, so each joins the risk set of all that follow. At one time the
/// censored come first. The last event at a time has the number of events there in `tied`, and any other subject has 0.
#[row(wrt(eta), ragged(eta, event, tied), contract(hessian))]
pub fn partial_likelihood(eta: &[f64], event: &[bool], tied: &[u32]) -> f64 {
    let mut loss = 0.0;
    // Risks are relative to the highest so far, so that none overflows and the risk set's is never zero.
    let mut highest = eta[0];
    let mut survivors = 0.0;
    // The events so far at the current time: their total risk, and their number.
    let mut failing = 0.0;
    let mut failures = 0.0;
    for i in 0..eta.len() {
        let mut log_risk = eta[i] - highest;
        if log_risk > 0.0 {
            let shrinkage = (-log_risk).exp();
            survivors *= shrinkage;
            failing *= shrinkage;
            loss += failures * log_risk;
            highest = eta[i];
            log_risk = 0.0;
        }
        let risk = log_risk.exp();
        if event[i] {
            failing += risk;
            failures += 1.0;
            loss -= log_risk;
        } else {
            survivors += risk;
        }
        // The tied events leave the risk set in equal shares.
        for remaining in 1..=tied[i] {
            loss += (survivors + failing * (remaining as f64 / failures)).ln();
        }
        if tied[i] > 0 {
            survivors += failing;
            failing = 0.0;
            failures = 0.0;
        }
    }
    loss
}
