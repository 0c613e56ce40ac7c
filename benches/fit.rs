//! A Weibull fit of 16 covariates on the CPU: `cargo bench --bench fit [1e6 1e7]`.
//!
//! The time includes that of finding the starting values. The peer is `benches/peers/fit_survreg.R`.

#[path = "support/memory.rs"]
mod memory;
#[path = "../examples/fit/model.rs"]
#[allow(dead_code)]
mod model;
#[allow(dead_code)]
mod support;

use model::{Data, Family};
use rowjet::fit::{Error, Solution, Solver};
use rowjet::ndarray::{Array1, Array2};
use rowjet::{Device, Policy};
use support::{median, report, wanted};

const COVARIATES: usize = 16;
const LOG_SCALE: f64 = -0.3;

fn main() {
    for (size, rows) in [("1e6", 1_000_000), ("1e7", 10_000_000)].into_iter().filter(|size| wanted(size.0)) {
        let (data, truth) = simulate(rows);
        let device = Device::new(Policy::Off).unwrap();
        let measure = |start: &str, fit: &dyn Fn() -> Result<Solution, Error>| {
            let (solution, mebibytes) = memory::most_held(|| fit().unwrap());
            let errors = solution.standard_errors().expect("it converges");
            assert!(((&solution.coefficients - &truth) / errors).iter().all(|z| z.abs() < 4.5), "it finds the truth");

            let name = format!("Weibull fit from {start}, {size} rows, {}", solution.placement.unwrap());
            report(&name, median(|| drop(fit())), "s");
            report(format!("{name}, work on all the rows"), solution.passes as f64, "passes");
            report(format!("{name}, most memory beyond the data"), mebibytes, "MiB");
        };
        measure("the example's start", &|| Family::Weibull.fit(&device, &data));
        measure("zero", &|| Solver::new().solve(&device, &Family::Weibull.model(&data, 1)?));
    }
}

/// Covariates uniform in (−2, 2) with slopes from −0.3 to 0.3, and exponential censoring of about a third of the times.
fn simulate(rows: usize) -> (Data, Array1<f64>) {
    let mut random = fastrand::Rng::with_seed(1);
    let x = Array2::from_shape_fn((rows, 1 + COVARIATES), |(_, j)| if j == 0 { 1.0 } else { 4.0 * random.f64() - 2.0 });
    let mut truth: Vec<f64> = [5.0].into_iter().chain(Array1::linspace(-0.3, 0.3, COVARIATES)).collect();
    let mut extreme = || (-random.f64().ln()).ln();
    let outcome = |eta: f64| (eta + LOG_SCALE.exp() * extreme(), 5.8 + extreme());
    let outcomes = x.dot(&Array1::from(truth.clone())).into_iter().map(outcome);
    let (y, event): (Vec<f64>, Vec<f64>) = outcomes.map(|(time, end)| (time.min(end), f64::from(time <= end))).unzip();
    truth.push(LOG_SCALE);
    (Data { x, y: y.into(), event: event.into() }, truth.into())
}
