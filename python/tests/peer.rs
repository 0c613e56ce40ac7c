//! Does from Rust what the tests and the benchmark do from Python. It reads columns of raw `f64`, one after another.

use std::error::Error;
use std::io::{Read, Write};
use std::time::Instant;

use rowjet::fit::Solver;
use rowjet::ndarray::{ArrayView2, s};
use rowjet::{Binding, Device, Policy, marginal_slope, weibull};

const USAGE: &str = "usage: peer rows|time|fit COLUMNS";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [task, columns] = &arguments[..] else { return Err(USAGE.into()) };
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    let numbers: Vec<f64> = bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
    let count: usize = columns.parse()?;
    let columns = ArrayView2::from_shape([count, numbers.len() / count], &numbers)?;

    let device = Device::new(Policy::Off)?;
    let results = match &**task {
        "rows" => {
            let out = survival_rows(columns).order2(&device)?;
            out.value.iter().chain(&out.gradient).chain(&out.hessian).copied().collect()
        }
        "time" => (0..30).map(|_| seconds(&device, columns)).collect::<Result<_, _>>()?,
        "fit" => weibull_fit(&device, columns)?,
        _ => return Err(USAGE.into()),
    };
    let bytes: Vec<u8> = results.into_iter().flat_map(f64::to_ne_bytes).collect();
    Ok(std::io::stdout().write_all(&bytes)?)
}

type Column<'a> = rowjet::ndarray::ArrayView1<'a, f64>;
type Rows<C> = marginal_slope::Inputs<C, C, C, C, C, C, C, C>;

fn survival_rows(columns: ArrayView2<'_, f64>) -> Rows<Column<'_>> {
    let [q0, q1, qd, slope, weight, event, z, cov] = std::array::from_fn(|at| columns.slice_move(s![at, ..]));
    marginal_slope::Inputs { q0, q1, qd, slope, weight, event, z, cov, scale: 0.7 }
}

/// The time of one call, which allocates its results and frees them.
fn seconds(device: &Device, columns: ArrayView2<'_, f64>) -> Result<f64, rowjet::Error> {
    let start = Instant::now();
    survival_rows(columns).order2(device)?;
    Ok(start.elapsed().as_secs_f64())
}

/// The coefficients, the covariance and the log-likelihood, from the log times, the events and then the design.
fn weibull_fit(device: &Device, columns: ArrayView2<'_, f64>) -> Result<Vec<f64>, Box<dyn Error>> {
    let x = columns.slice(s![2.., ..]).reversed_axes();
    let bindings = weibull::Bindings {
        eta: Binding::linear(x, 0),
        log_scale: Binding::free(x.ncols()),
        log_time: columns.row(0),
        event: columns.row(1),
    };
    let solution = Solver::new().solve(device, &bindings.model()?)?;
    let covariance = solution.covariance.as_ref().ok_or("the fit did not converge")?;
    Ok(solution.coefficients.iter().chain(covariance).copied().chain([solution.log_likelihood]).collect())
}
