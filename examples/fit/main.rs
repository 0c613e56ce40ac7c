//! Fits a regression model to the columns of a CSV file.
//!
//! `cargo run --release --example fit -- FILE.csv --model weibull --time T --event E --covariates a,b,c [--json]`

mod command;
mod model;
mod reader;
mod report;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let outcome = command::run(&command::Arguments::parse(), &mut std::io::stdout(), &mut std::io::stderr());
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
