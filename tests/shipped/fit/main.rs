//! The regression likelihoods, their fits, and the example that reads them from a file.

mod checked;
#[path = "../../../examples/fit/command.rs"]
mod command;
mod diagnoses;
#[path = "../../../examples/fit/dispersion.rs"]
mod dispersion;
mod example;
#[path = "../../../examples/fit/failure.rs"]
mod failure;
mod ill_conditioned;
mod likelihoods;
mod methods;
#[path = "../../../examples/fit/model.rs"]
mod model;
mod not_finite;
mod parity;
mod references;
mod robust;
mod study;
#[allow(dead_code, reason = "other examples use the rest")]
#[path = "../../../examples/support/mod.rs"]
mod support;

use fastrand::Rng;
use model::{Data, Family};
use rowjet::fit::Solution;
use rowjet::ndarray::{Array1, Array2};
use rowjet::runtime::prelude::sigmoid;
use rowjet_test_support::cpu;

fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// An intercept and three normal covariates, with outcomes of the family's kind that depend on the first two.
fn simulate(family: Family, rows: usize) -> Data {
    let random = &mut Rng::with_seed(7);
    let x = Array2::from_shape_fn((rows, 4), |(_, column)| if column == 0 { 1.0 } else { normal(random) });
    let eta = 0.5 + 0.6 * &x.column(1) - 0.4 * &x.column(2);
    let y = eta.mapv(|eta| match family {
        Family::Weibull | Family::Lognormal | Family::Loglogistic => eta + 0.7 * normal(random),
        Family::Logit | Family::Probit => f64::from(random.f64() < sigmoid(eta)),
        Family::Poisson | Family::Negbin => (eta + 1.0 + 0.8 * normal(random)).exp().floor(),
    });
    Data { x, y, event: Array1::from_shape_fn(rows, |_| f64::from(random.f64() < 0.7)) }
}

/// The farthest that a converged fit's coefficients lie from `want`, in standard errors.
#[track_caller]
fn distance(solution: &Solution, want: &Array1<f64>) -> f64 {
    let errors = solution.standard_errors().unwrap_or_else(|| panic!("no fit: {solution:?}"));
    largest((&solution.coefficients - want) / errors)
}

/// The largest magnitude, or NaN if there is one.
fn largest(numbers: Array1<f64>) -> f64 {
    numbers.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap()
}
