/// Negative log-likelihood of a Poisson count whose log rate is `eta`, with a normal prior on `eta`.
#[row(wrt(eta), uniform(precision), order = 2)]
pub fn poisson(eta: f64, count: f64, precision: f64) -> f64 {
    assert!(count >= 0.0, "a count cannot be negative");
    eta.exp() - count * eta + 0.5 * precision * eta * eta
}
