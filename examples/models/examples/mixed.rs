//! Fits a model with a random intercept to the columns of a CSV file.
//!
//! `cargo run --release --example mixed -- FILE.csv --model logit --response Y --covariates a,b --group G [--points 1] [--json]`

fn main() -> std::process::ExitCode {
    rowjet_model_examples::main(rowjet_model_examples::mixed::run)
}
