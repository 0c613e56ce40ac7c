//! Fits of the lung data, against those of `scripts/lung_fits.py`, which uses scipy.stats.

use rowjet_fit::{Solution, Solver};
use rowjet_runtime::Binding;
use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_test_support::{cpu, reference_data};

use crate::{gamma, generalised_gamma, interval_censored};

/// A death is taken to be found at the next of visits this many days apart.
const VISIT_DAYS: f64 = 90.0;

struct Lung {
    /// An intercept, decades of age past 60, and whether the patient is a woman.
    design: Array2<f64>,
    time: Vec<f64>,
    event: Vec<bool>,
}

fn lung() -> Lung {
    let text = std::fs::read_to_string(reference_data("lung.csv")).unwrap();
    let column = |position: usize| -> Vec<f64> {
        text.lines().skip(1).map(|line| line.split(',').nth(position).unwrap().parse().unwrap()).collect()
    };
    let [time, status, age, sex] = [1, 2, 3, 4].map(column);
    let design = Array2::from_shape_fn((time.len(), 3), |(i, j)| [1.0, (age[i] - 60.0) / 10.0, sex[i] - 1.0][j]);
    Lung { design, time, event: status.iter().map(|&status| status == 2.0).collect() }
}

/// An exponential time with a mean of about a year.
fn guess(coefficients: usize) -> Array1<f64> {
    Array1::from_shape_fn(coefficients, |index| if index == 0 { 6.0 } else { 0.0 })
}

#[track_caller]
fn assert_fit(solution: &Solution, log_likelihood: f64, coefficients: &[f64], errors: &[f64]) {
    assert!((solution.log_likelihood - log_likelihood).abs() < 1e-8, "{solution:?}");
    let found_errors = solution.standard_errors().unwrap();
    assert_eq!(found_errors.len(), coefficients.len());
    for (index, (coefficient, error)) in coefficients.iter().zip(errors).enumerate() {
        assert!((solution.coefficients[index] - coefficient).abs() < 1e-5 * error, "{solution:?}");
        assert!((found_errors[index] - error).abs() < 1e-5 * error, "{found_errors}");
    }
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn a_gamma_fit_is_that_of_scipy() {
    let Lung { design, time, event } = &lung();
    let model = gamma::Bindings { eta: Binding::linear(design, 0), log_shape: Binding::free(3), time, event };
    assert_fit(
        &Solver::new().guess(&guess(4)).solve(&cpu(), &model.model().unwrap()).unwrap(),
        -1147.4212414412,
        &[5.42766509, -0.13427655, 0.41362325, 0.42003295],
        &[0.13297647, 0.07230103, 0.13212333, 0.09564618],
    );
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn a_generalised_gamma_fit_is_that_of_scipy() {
    let Lung { design, time, event } = &lung();
    let eta = Binding::linear(design, 0);
    let model =
        generalised_gamma::Bindings { eta, log_shape: Binding::free(3), log_power: Binding::free(4), time, event };
    assert_fit(
        &Solver::new().guess(&guess(5)).solve(&cpu(), &model.model().unwrap()).unwrap(),
        -1147.0522325042,
        &[5.8941626, -0.12322925, 0.38420783, 0.02854308, 0.26342944],
        &[0.42704138, 0.07045321, 0.13169256, 0.43245943, 0.29204349],
    );
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn an_interval_censored_fit_is_that_of_scipy() {
    let Lung { design, time, event } = &lung();
    let interval = |(&time, &event): (&f64, &bool)| {
        let last_visit = (time / VISIT_DAYS).floor() * VISIT_DAYS;
        if event { (last_visit, last_visit + VISIT_DAYS) } else { (time, f64::INFINITY) }
    };
    let (after, before): (Vec<f64>, Vec<f64>) = time.iter().zip(event).map(interval).unzip();
    assert!(after.contains(&0.0) && before.contains(&f64::INFINITY));
    let eta = Binding::linear(design, 0);
    let model = interval_censored::Bindings { eta, log_shape: Binding::free(3), after, before };
    assert_fit(
        &Solver::new().guess(&guess(4)).solve(&cpu(), &model.model().unwrap()).unwrap(),
        -405.1902680241,
        &[5.33611435, -0.11553759, 0.40066654, 0.50680918],
        &[0.1431644, 0.06884272, 0.12653406, 0.11076685],
    );
}
