//! The three examples against R. `scripts/model_fits.R` wrote the data and the answers that are in the repository.

mod answers;
mod devices;
mod failures;
mod verdicts;

use std::path::Path;

use clap::Parser;
use rowjet_model_examples::{Run, cox, mixed, spline};
use serde_json::Value;

const DATA: &str = include_str!("../../../../tests/data/models.csv");

/// Runs a command line, whose first word is the example, on a file. It gives the output or the error.
fn run_on(file: &Path, command: &str) -> Result<String, String> {
    fn run<Arguments: Parser>(run: Run<Arguments>, words: Vec<&str>) -> Result<String, String> {
        let mut out = Vec::new();
        run(&Arguments::try_parse_from(words).unwrap(), &mut out, &mut Vec::new())
            .map_err(|error| error.to_string())?;
        Ok(String::from_utf8(out).unwrap())
    }
    let words: Vec<&str> = command.split(' ').chain(file.to_str()).collect();
    match words[0] {
        "cox" => run(cox::run, words),
        "mixed" => run(mixed::run, words),
        _ => run(spline::run, words),
    }
}

fn run(text: &str, command: &str) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    run_on(file.path(), command)
}

#[track_caller]
fn json(text: &str, command: &str) -> Value {
    serde_json::from_str(&run(text, &format!("{command} --json")).unwrap()).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}
