//! What the examples that fit models share: the way from a CSV file to a design matrix, and from a solution to a report.

pub mod centring;
pub mod dataset;
pub mod report;
mod table;

use std::error::Error;
use std::io::{Write, stderr, stdout};
use std::process::ExitCode;

/// An example's work, given its arguments and where to write its results and its notes.
pub type Run<Arguments> = fn(&Arguments, &mut dyn Write, &mut dyn Write) -> Result<(), Box<dyn Error>>;

/// Runs an example on the command line.
pub fn main<Arguments: clap::Parser>(run: Run<Arguments>) -> ExitCode {
    run(&Arguments::parse(), &mut stdout(), &mut stderr()).map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

/// The names in a list from the command line, which may have spaces and a comma at its end.
pub fn names(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|name| name.trim()).filter(|name| !name.is_empty())
}
