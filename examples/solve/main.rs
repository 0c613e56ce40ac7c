//! Solves a Matrix Market matrix against the block B[i, c] = sin((1 + i)(1 + c)) by conjugate gradients.
//!
//! `cargo run --release --example solve -- FILE.mtx --columns 4 [--jacobi] [--json]`

mod market;

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use rowjet::Device;
use rowjet::cg::{Column, Solution, Solver, Stop};
use rowjet::ndarray::Array2;
use serde_json::json;

/// Solves AX = B for B[i, c] = sin((1 + i)(1 + c)), to a tolerance of 1e-8. It fails unless every column converges.
#[derive(Parser)]
#[command(name = "solve")]
struct Arguments {
    /// A symmetric positive definite matrix, in Matrix Market's coordinate format.
    file: PathBuf,
    /// The columns of B.
    #[arg(long, default_value_t = 1)]
    columns: usize,
    /// Precondition by the diagonal.
    #[arg(long)]
    jacobi: bool,
    /// Print the results as JSON.
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    run(&Arguments::parse()).map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    let matrix = market::read(&arguments.file).map_err(|error| format!("{}: {error}", arguments.file.display()))?;
    let b = right_hand_side(matrix.size(), arguments.columns).ok_or("there is no room for that many columns")?;
    let solution = Solver::new().tolerance(1e-8).jacobi(arguments.jacobi).solve(&Device::from_env()?, &matrix, &b)?;
    print(&solution, arguments.json)?;
    let Some(failed) = solution.columns.iter().position(|column| column.stop != Stop::Converged) else { return Ok(()) };
    let column = &solution.columns[failed];
    let cause = match column.stop {
        Stop::Breakdown => "the matrix is not positive definite",
        Stop::IterationLimit if !arguments.jacobi => "the matrix is singular or ill-conditioned; --jacobi may help",
        _ => "the matrix is singular or ill-conditioned",
    };
    Err(format!("column {failed} did not converge, with |b - Ax|/|b| = {:.2e}: {cause}", residual(column)).into())
}

/// The true residual, relative to b.
fn residual(column: &Column) -> f64 {
    if column.rhs_norm == 0.0 { 0.0 } else { column.true_residual_norm / column.rhs_norm }
}

fn right_hand_side(rows: usize, columns: usize) -> Option<Array2<f64>> {
    let mut elements = Vec::new();
    elements.try_reserve_exact(rows.checked_mul(columns)?).ok()?;
    elements.extend((1..=rows).flat_map(|i| (1..=columns).map(move |c| ((i * c) as f64).sin())));
    Array2::from_shape_vec((rows, columns), elements).ok()
}

fn print(solution: &Solution, as_json: bool) -> std::io::Result<()> {
    let Solution { x, columns, placement, iteration_time, .. } = solution;
    let norms: Vec<f64> = x.columns().into_iter().map(|x| x.fold(0.0, |norm: f64, x| norm.hypot(*x))).collect();
    let mut out = std::io::stdout().lock();
    if as_json {
        let iterations: Vec<usize> = columns.iter().map(|column| column.iterations).collect();
        let stops: Vec<String> = columns.iter().map(|column| column.stop.to_string()).collect();
        let residuals: Vec<f64> = columns.iter().map(residual).collect();
        let report =
            json!({"iterations": iterations, "stop": stops, "solution_norms": norms, "relative_residuals": residuals});
        return writeln!(out, "{report}");
    }
    writeln!(out, "{} rows, iterated for {iteration_time:.1?} on {placement}", x.nrows())?;
    writeln!(out, "column  stop             iterations  |b - Ax|/|b|  |x|")?;
    for (c, (column, norm)) in columns.iter().zip(norms).enumerate() {
        let relative = residual(column);
        writeln!(out, "{c:>6}  {:<15}  {:>10}  {relative:>12.2e}  {norm:.9e}", column.stop, column.iterations)?;
    }
    Ok(())
}
