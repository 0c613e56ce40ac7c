//! Roots, integrals and inner derivatives through generated code, on every device.

#[macro_use]
extern crate rowjet_test_support;

mod batches;
mod cases;
mod declarations;
mod plain_rust;

use rowjet_codegen::{Kernel, Number};
use rowjet_runtime::ndarray::ArrayD;
use rowjet_test_support::gpu;

rowjet_runtime::include_programs!("solvers");

/// Every number of each output for one row, from the interpreter. `argument` gives an argument by its name.
fn interpreted(kernel: &Kernel, argument: impl Fn(&str) -> f64) -> Vec<f64> {
    let numbers =
        |field: &rowjet_codegen::Field| vec![Number::parse(field.ty(), &argument(field.name()).to_string()).unwrap()];
    let arguments: Vec<_> = kernel.arguments().iter().map(|argument| numbers(argument.field())).collect();
    kernel.evaluate(&arguments).unwrap().into_iter().flatten().map(Number::to_f64).collect()
}

/// The numbers that one row has in each of these outputs.
fn row_of(outputs: &[&ArrayD<f64>], row: usize) -> Vec<f64> {
    outputs.iter().flat_map(|output| output.outer_iter().nth(row).unwrap()).copied().collect()
}

/// `count` numbers from `low` to `high`, shuffled so that neighbouring rows differ.
fn spread(count: usize, low: f64, high: f64, seed: u64) -> Vec<f64> {
    let mut numbers: Vec<f64> = (0..count).map(|k| low + (high - low) * k as f64 / (count - 1) as f64).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut numbers);
    numbers
}

#[track_caller]
fn assert_near(found: f64, expected: f64, relative: f64) {
    rowjet_test_support::assert_close(found, expected, relative * expected.abs());
}
