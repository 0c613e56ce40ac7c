//! Fits a regression model to the columns of a CSV file.
//!
//! `cargo run --release --example fit -- FILE.csv --model weibull --time T --event E --covariates a,b,c [--json]`

mod command;
mod dispersion;
mod failure;
mod model;
#[allow(dead_code, reason = "other examples use the rest")]
#[path = "../support/mod.rs"]
mod support;

fn main() -> std::process::ExitCode {
    support::main(command::run)
}
