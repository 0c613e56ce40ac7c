//! Fits a penalised spline, with its smoothing chosen by REML, to the columns of a CSV file.
//!
//! `cargo run --release --example spline -- FILE.csv --model poisson --response Y --covariate x [--basis 20] [--json]`

fn main() -> std::process::ExitCode {
    rowjet_model_examples::main(rowjet_model_examples::spline::run)
}
