//! Evaluates the marginal-slope survival row with its gradient and Hessian, on the CPU and on a GPU if there is one.
//!
//! With no argument it simulates a million rows. Given a CSV file with the columns q0, q1, qd, slope, weight, event, z
//! and cov, it evaluates those.

mod cohort;
mod reader;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use cohort::Cohort;
use marginal_slope::Order2;
use rowjet_runtime::{Device, Error, Placement, Policy};

rowjet_runtime::include_programs!();

const USAGE: &str = "usage: survival [FILE.csv]";

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let outcome = match &arguments[..] {
        [] => evaluate(&Cohort::simulate(1_000_000)).map_err(|error| error.to_string()),
        [flag] if flag.as_os_str() == "--help" || flag.as_os_str() == "-h" => {
            println!("{USAGE}");
            Ok(())
        }
        [path] => {
            reader::read(path).map_err(|error| format!("{}: {error}", path.display())).and_then(|(cohort, lines)| {
                evaluate(&cohort).map_err(|error| match error {
                    Error::Refused { row, message, .. } => {
                        format!("{}: line {}: {message}", path.display(), lines[row as usize])
                    }
                    other => other.to_string(),
                })
            })
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn evaluate(cohort: &Cohort) -> Result<(), Error> {
    let rows = cohort.len();
    let policy = Device::from_env()?.policy();
    println!("value, gradient and Hessian of {rows} survival rows");

    let cpu = Device::new(Policy::Off)?;
    let mut out = Order2::zeros(&[rows])?;
    time(rows, "", || cohort.inputs().order2_into(&cpu, &mut out))?;

    match Device::new(if policy == Policy::Off { policy } else { Policy::Required }) {
        Ok(_) if policy == Policy::Off => println!("no GPU run: ROWJET_DEVICE is off"),
        Ok(gpu) => {
            let resident = cohort.upload(&gpu)?;
            let mut there = Order2::resident(&gpu, &[rows])?;
            time(rows, ", data resident", || resident.inputs().order2_into(&gpu, &mut there))?;
            let there = there.to_host()?;
            let differing: u64 = numbers(&out).zip(numbers(&there)).map(differing_bits).sum();
            println!("{differing} bits differ between them, in {} numbers", numbers(&out).count());
        }
        Err(error @ Error::NoGpu { .. }) => println!("no GPU run: {error}"),
        Err(error) => return Err(error),
    }
    println!("summed loss: {}", compensated_sum(out.value.iter().copied()));
    Ok(())
}

/// Reports the best of a few calls; the first also compiles the kernel and touches the memory.
fn time(rows: usize, note: &str, mut call: impl FnMut() -> Result<Placement, Error>) -> Result<(), Error> {
    let placement = call()?;
    let mut best = f64::INFINITY;
    for _ in 0..5 {
        let start = Instant::now();
        call()?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    let rate = if rows == 0 { String::new() } else { format!(", {:.3} ns a row", best * 1e9 / rows as f64) };
    println!("{placement}{note}: {:.3} ms{rate}", best * 1e3);
    Ok(())
}

fn numbers(out: &Order2) -> impl Iterator<Item = f64> {
    out.value.iter().chain(&out.gradient).chain(&out.hessian).copied()
}

fn differing_bits((a, b): (f64, f64)) -> u64 {
    if a.is_nan() && b.is_nan() { 0 } else { (a.to_bits() ^ b.to_bits()).count_ones().into() }
}

fn compensated_sum(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, lost) = values.fold((0.0, 0.0), |(sum, lost): (f64, f64), value| {
        let next = sum + value;
        (next, lost + (sum - (next - (next - sum))) + (value - (next - sum)))
    });
    if sum.is_finite() { sum + lost } else { sum }
}
