//! Regression likelihoods. Each is the negative log-likelihood of one observation, with all its constants.

use rowjet_runtime::prelude::*;

/// ln(2π)/2.
const HALF_LN_2PI: f64 = 0.918_938_533_204_672_8;

/// From here up, a count's textbook terms would be thousands of times their sum. Its loss is then taken as the least that
/// any mean could give, plus half the deviance.
const LARGE_COUNT: f64 = 1024.0;

/// Negative log-likelihood of a right-censored Weibull time: ln T = `eta` + exp(`log_scale`)·W, with W a least extreme
/// value. `event` is 1 for an event and 0 for censoring. The density is that of T, not of ln T.
#[row(wrt(eta, log_scale), order = 2)]
pub fn weibull(eta: f64, log_scale: f64, log_time: f64, event: f64) -> f64 {
    let z = time_residual(eta, log_scale, log_time, event);
    if event == 1.0 { z.exp() - z + log_scale + log_time } else { z.exp() }
}

/// Negative log-likelihood of a right-censored log-normal time: ln T = `eta` + exp(`log_scale`)·W, with W standard
/// normal. `event` is 1 for an event and 0 for censoring. The density is that of T, not of ln T.
#[row(wrt(eta, log_scale), order = 2)]
pub fn lognormal(eta: f64, log_scale: f64, log_time: f64, event: f64) -> f64 {
    let z = time_residual(eta, log_scale, log_time, event);
    if event == 1.0 { 0.5 * z * z + HALF_LN_2PI + log_scale + log_time } else { -log_ndtr(-z) }
}

/// Negative log-likelihood of a right-censored log-logistic time: ln T = `eta` + exp(`log_scale`)·W, with W standard
/// logistic. `event` is 1 for an event and 0 for censoring. The density is that of T, not of ln T.
#[row(wrt(eta, log_scale), order = 2)]
pub fn loglogistic(eta: f64, log_scale: f64, log_time: f64, event: f64) -> f64 {
    let z = time_residual(eta, log_scale, log_time, event);
    if event == 1.0 { 2.0 * softplus(z) - z + log_scale + log_time } else { softplus(z) }
}

/// Negative log-likelihood of `successes` in `trials`, each with probability 1/(1 + exp(−`eta`)).
#[row(wrt(eta), order = 2)]
pub fn logit(eta: f64, successes: f64, trials: f64) -> f64 {
    assert!(!eta.is_nan(), "eta is NaN");
    binomial_loss(softplus(-eta), softplus(eta), successes, trials)
}

/// Negative log-likelihood of `successes` in `trials`, each with probability Φ(`eta`).
#[row(wrt(eta), order = 2)]
pub fn probit(eta: f64, successes: f64, trials: f64) -> f64 {
    assert!(!eta.is_nan(), "eta is NaN");
    binomial_loss(-log_ndtr(eta), -log_ndtr(-eta), successes, trials)
}

/// Negative log-likelihood of a Poisson `count` with mean exp(`eta`).
#[row(wrt(eta), order = 2)]
pub fn poisson(eta: f64, count: f64) -> f64 {
    assert!(!eta.is_nan(), "eta is NaN");
    assert!(is_count(count), "a count must be a whole number, 0 or more");
    let residual = eta.exp() - count;
    if count >= LARGE_COUNT && residual.abs() < 0.5 * count {
        large_poisson_loss(residual, count)
    } else {
        eta.exp() - repeated(count, eta) + ln_gamma(count + 1.0)
    }
}

/// Negative log-likelihood of a negative binomial `count` with mean μ = exp(`eta`) and variance μ + μ²/θ, where
/// θ = exp(`log_theta`). The value and its derivatives keep their accuracy as θ grows, and `inf` gives the Poisson.
#[row(wrt(eta, log_theta), order = 2)]
pub fn negative_binomial(eta: f64, log_theta: f64, count: f64) -> f64 {
    assert!(!log_theta.is_nan(), "log_theta is NaN");
    let near_poisson = poisson(eta, count) - gain_over_poisson(eta.exp(), (-log_theta).exp(), count);
    let theta = log_theta.exp();
    // The count is that of the failures before success number θ.
    let success = softplus(eta - log_theta);
    let failure = softplus(log_theta - eta);
    if theta >= 16.0 && log_theta > eta {
        near_poisson
    } else if theta >= LARGE_COUNT && count >= LARGE_COUNT {
        large_binomial_loss(success, failure, theta, count) + (count / theta).ln_1p()
    } else if count == 0.0 {
        theta * success
    } else {
        // With 1 + θ, this holds where θ has underflowed too.
        let ways = log_theta - count.ln() - (count + theta).ln() - ln_beta(1.0 + theta, count);
        theta * success + count * failure - ways
    }
}

/// The W of an accelerated failure time model.
fn time_residual(eta: f64, log_scale: f64, log_time: f64, event: f64) -> f64 {
    assert!(log_time.is_finite(), "log_time must be finite, so a time must be positive");
    assert!(event == 0.0 || event == 1.0, "event must be 0 or 1");
    assert!(!(eta.is_nan() || log_scale.is_nan()), "eta or log_scale is NaN");
    (log_time - eta) * (-log_scale).exp()
}

/// The Poisson loss of a large count, whose mean is `residual` more.
#[cold]
fn large_poisson_loss(residual: f64, count: f64) -> f64 {
    least_poisson_loss(count) + (residual - count * (residual / count).ln_1p())
}

/// The loss of all the trials, given that of one success and of one failure.
fn binomial_loss(success: f64, failure: f64, successes: f64, trials: f64) -> f64 {
    assert!(is_count(trials), "trials must be a whole number, 0 or more");
    assert!(is_count(successes) && successes <= trials, "successes must be a whole number from 0 to trials");
    let failures = trials - successes;
    if successes >= LARGE_COUNT && failures >= LARGE_COUNT {
        return large_binomial_loss(success, failure, successes, failures);
    }
    let is_mixed = successes > 0.0 && failures > 0.0;
    let ways = if is_mixed { -successes.ln() - ln_beta(successes, failures + 1.0) } else { 0.0 };
    repeated(successes, success) + repeated(failures, failure) - ways
}

/// The same for two large counts, which need not be whole. They are Poisson counts, given their sum.
#[cold]
fn large_binomial_loss(success: f64, failure: f64, successes: f64, failures: f64) -> f64 {
    let least = least_poisson_loss(successes) + least_poisson_loss(failures) - least_poisson_loss(successes + failures);
    let of_successes = half_deviance(successes, (failures / successes).ln_1p() - success);
    let of_failures = half_deviance(failures, (successes / failures).ln_1p() - failure);
    least + of_successes + of_failures
}

/// The Poisson loss of a large count whose mean is the count itself.
fn least_poisson_loss(count: f64) -> f64 {
    HALF_LN_2PI + 0.5 * count.ln() + stirling_remainder(1.0 / count)
}

/// What a Poisson count loses beyond that, given ln(mean/count).
fn half_deviance(count: f64, log_ratio: f64) -> f64 {
    count * (log_ratio.exp_m1() - log_ratio)
}

/// The negative binomial's log-likelihood less the Poisson's, for `alpha` = 1/θ below both 1/16 and 1/`mean`.
///
/// It is Stirling's series for ln Γ(count + θ) − ln Γ(θ), arranged so that every term vanishes with `alpha`.
fn gain_over_poisson(mean: f64, alpha: f64, count: f64) -> f64 {
    let u = (count - mean) * alpha / (1.0 + mean * alpha);
    let excess = (1.0 + u) * ln_1p_rel(u) - 1.0;
    let remainders = stirling_remainder(alpha / (1.0 + count * alpha)) - stirling_remainder(alpha);
    (count - mean) * excess + if count == 0.0 { 0.0 } else { remainders - 0.5 * (count * alpha).ln_1p() }
}

/// ln Γ(x) − (x − ½)·ln x + x − ln(2π)/2, for `w` = 1/x at most 1/16.
fn stirling_remainder(w: f64) -> f64 {
    let v = w * w;
    let rest = 1.0 / 1680.0 - v * (1.0 / 1188.0 - v * (691.0 / 360_360.0));
    w * (1.0 / 12.0 - v * (1.0 / 360.0 - v * (1.0 / 1260.0 - v * rest)))
}

/// `count` times `term`, and exactly zero for none even if `term` is infinite.
fn repeated(count: f64, term: f64) -> f64 {
    if count == 0.0 { 0.0 } else { count * term }
}

fn is_count(x: f64) -> bool {
    x >= 0.0 && x.is_finite() && x == x.floor()
}
