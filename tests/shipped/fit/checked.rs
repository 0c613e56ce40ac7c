//! Each likelihood passes `check`, at zero, at the usual start of a fit, and in both tails.

use rowjet::ndarray::array;
use rowjet::runtime::{CheckError, Checked};
use rowjet::{Binding, logit, loglogistic, lognormal, negative_binomial, poisson, probit, weibull};

#[track_caller]
fn assert_passes(outcome: Result<Checked, CheckError>) {
    let checked = outcome.unwrap();
    assert!(checked.confirmed() > checked.unconfirmed(), "{checked}");
}

#[test]
fn every_likelihood_passes_its_check() {
    let eta = &array![[0.0], [0.7], [-1.0], [-30.0], [30.0]];
    let log_scale = [0.0, 0.0, 0.4, -0.5];
    let log_time = [0.0, 0.0, 1.5, -2.0];
    let event = [0.0, 1.0, 0.0, 1.0];
    assert_passes(weibull::Inputs { eta, log_scale, log_time, event }.check());
    assert_passes(lognormal::Inputs { eta, log_scale, log_time, event }.check());
    assert_passes(loglogistic::Inputs { eta, log_scale, log_time, event }.check());

    let successes = [0.0, 1.0, 3.0, 0.0];
    let trials = [1.0, 1.0, 7.0, 0.0];
    assert_passes(logit::Inputs { eta, successes, trials }.check());
    assert_passes(probit::Inputs { eta, successes, trials }.check());

    let count = [0.0, 1.0, 4.0, 1e6];
    assert_passes(poisson::Inputs { eta, count }.check());
    for log_theta in [0.0, -3.0, 25.0] {
        assert_passes(negative_binomial::Inputs { eta, log_theta, count }.check());
    }
    let bindings = negative_binomial::Bindings { eta: Binding::free(0), log_theta: Binding::free(1), count };
    assert_passes(bindings.model().unwrap().check(&[0.0, 0.0]));
}
