//! Fits Cox's model to the columns of a CSV file.
//!
//! `cargo run --release --example cox -- FILE.csv --time T --event E [--event-value 1] --covariates a,b [--json]`

fn main() -> std::process::ExitCode {
    rowjet_model_examples::main(rowjet_model_examples::cox::run)
}
