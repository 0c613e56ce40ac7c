//! Three fits on the CPU, each at its peers' size and at a tenth of it: `cargo bench --bench models [mixed cox ridge]`.
//!
//! A time includes sorting the data, making the model and finding the standard errors. The peers are `mixed_glmer.R`,
//! `cox_coxph.R` and `ridge_glum.py`, in `benches/peers/`.

#[path = "../../../benches/support/memory.rs"]
mod memory;
#[allow(dead_code)]
#[path = "../../../benches/support/mod.rs"]
mod support;

use fastrand::Rng;
use rowjet_fit::{Penalty, Solution, Solver};
use rowjet_model_examples::programs::poisson;
use rowjet_model_examples::{cox, mixed};
use rowjet_runtime::ndarray::{Array1, Array2, s};
use rowjet_runtime::prelude::{ndtri, sigmoid};
use rowjet_runtime::{Binding, Device, Policy};
use support::{median, report, wanted};

/// Of a group's intercept, in the mixed model.
const GROUP_SPREAD: f64 = 0.8;
/// Of a level's coefficient, in the ridge.
const LEVEL_SPREAD: f64 = 0.5;
/// The rows in a group or a level, on average.
const ROWS_IN_A_GROUP: usize = 10;

fn main() {
    let device = Device::new(Policy::Off).unwrap();
    if wanted("mixed") {
        random_intercept(&device, 5_000);
        random_intercept(&device, 50_000);
    }
    if wanted("cox") {
        proportional_hazards(&device, 100_000);
        proportional_hazards(&device, 1_000_000);
    }
    if wanted("ridge") {
        ridge(&device, 100_000);
        ridge(&device, 1_000_000);
    }
}

fn random_intercept(device: &Device, rows: usize) {
    let random = &mut Rng::with_seed(1);
    let (x, truth) = design(random, rows, 3, Some(-0.5));
    let (groups, effects) = factor(random, rows, GROUP_SPREAD);
    let y = (x.dot(&truth) + effects).mapv(|eta| f64::from(random.f64() < sigmoid(eta)));
    measure("Logistic random intercept", rows, &truth, || {
        mixed::Grouped::new(&x, &y, &groups).fit(device, mixed::Family::Logit, 1).unwrap()
    });
}

/// Times are in whole days, so most are tied. About a third are censored.
fn proportional_hazards(device: &Device, rows: usize) {
    let random = &mut Rng::with_seed(1);
    let (x, truth) = design(random, rows, 16, None);
    let failure = x.dot(&truth).mapv(|eta| (1000.0 * exponential(random) / eta.exp()).ceil());
    let time = failure.mapv(|failure| failure.min((2000.0 * exponential(random)).ceil()));
    let event = (failure - &time).mapv(|unseen| f64::from(unseen == 0.0));
    measure("Cox fit", rows, &truth, || cox::Sorted::new(&x, &time, &event).fit(device).unwrap());
}

fn ridge(device: &Device, rows: usize) {
    let random = &mut Rng::with_seed(1);
    let (x, mut truth) = design(random, rows, 16, Some(0.0));
    let (levels, effects) = factor(random, rows, LEVEL_SPREAD);
    let y = (x.dot(&truth) + effects).mapv(|eta| count(random, eta.exp()));
    let levels: Vec<u32> = levels.into_iter().map(|level| level as u32).collect();
    let first_level = x.ncols();
    let level_count = rows / ROWS_IN_A_GROUP;
    // A ridge shrinks the levels, and so shifts the intercept.
    truth[0] = f64::NAN;
    measure("Poisson ridge", rows, &truth, || {
        let eta = Binding::linear(&x, 0) + Binding::indexed(&levels, level_count, first_level);
        let penalty = Penalty::ridge(first_level..first_level + level_count).weight(LEVEL_SPREAD.powi(-2));
        Solver::new().penalty(penalty).solve(device, &poisson::Bindings { eta, y: &y }.model().unwrap()).unwrap()
    });
}

/// Checks that a fit finds the first coefficients, other than those that are NaN, and reports what it costs.
fn measure(name: &str, rows: usize, truth: &Array1<f64>, fit: impl Fn() -> Solution) {
    let fit_with_errors = || {
        let solution = fit();
        (solution.standard_errors().expect("it converges"), solution)
    };
    let ((errors, solution), mebibytes) = memory::most_held(fit_with_errors);
    let first = s![..truth.len()];
    let misses = (&solution.coefficients.slice(first) - truth) / errors.slice(first);
    assert!(!misses.iter().any(|miss| miss.abs() > 4.5), "it misses the truth by {misses} standard errors");

    let name = format!("{name}, {:e} rows, {}", rows, solution.placement.unwrap());
    report(&name, median(|| drop(fit_with_errors())), "s");
    report(format!("{name}, work"), solution.passes as f64, "passes");
    report(format!("{name}, most memory beyond the data"), mebibytes, "MiB");
}

/// Covariates uniform in (−2, 2) with slopes from −0.3 to 0.3, after the intercept if there is one.
fn design(random: &mut Rng, rows: usize, covariates: usize, intercept: Option<f64>) -> (Array2<f64>, Array1<f64>) {
    let truth: Array1<f64> = intercept.into_iter().chain(Array1::linspace(-0.3, 0.3, covariates)).collect();
    let entry = |(_, column)| if column == 0 && intercept.is_some() { 1.0 } else { 4.0 * random.f64() - 2.0 };
    (Array2::from_shape_fn((rows, truth.len()), entry), truth)
}

/// A random level for each row, and that level's normal effect.
fn factor(random: &mut Rng, rows: usize, spread: f64) -> (Vec<usize>, Array1<f64>) {
    let effects: Vec<f64> = (0..rows / ROWS_IN_A_GROUP).map(|_| spread * ndtri(random.f64())).collect();
    let levels: Vec<usize> = (0..rows).map(|_| random.usize(..effects.len())).collect();
    let of_rows = levels.iter().map(|&level| effects[level]).collect();
    (levels, of_rows)
}

fn exponential(random: &mut Rng) -> f64 {
    -(1.0 - random.f64()).ln()
}

/// The arrivals of a Poisson process before the time `mean`.
fn count(random: &mut Rng, mean: f64) -> f64 {
    let arrivals = std::iter::successors(Some(0.0), |time| Some(time + exponential(random)));
    arrivals.skip(1).take_while(|&time| time < mean).count() as f64
}
