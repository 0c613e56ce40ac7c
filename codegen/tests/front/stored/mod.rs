//! Long arrays in memory mean what they mean unrolled, and are used where they pay.

mod cases;
mod choice;
mod operands;
mod rows;
mod taylor;
mod updates;

use rowjet_codegen::{Declarations, Kernel, Number};

/// A kernel of the first program.
fn kernel<'d>(declarations: &'d Declarations, name: &str) -> &'d Kernel {
    declarations.programs()[0].kernels().iter().find(|kernel| kernel.name() == name).unwrap()
}

/// All the numbers of all the outputs.
fn evaluate(kernel: &Kernel, arguments: &[&[Number]]) -> Vec<f64> {
    kernel.evaluate(arguments).unwrap().concat().into_iter().map(Number::to_f64).collect()
}

/// Samples of a sine, this far apart.
fn wave(n: usize, step: f64) -> Vec<Number> {
    (0..n).map(|i| Number::from((step * i as f64 + 0.3).sin())).collect()
}
