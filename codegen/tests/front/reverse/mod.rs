//! Reverse accumulation through loops and memory, and derivatives as loops over directions.

mod differences;
mod edges;
mod sizes;

use rowjet_codegen::testing::{self, Choices, Method, Storage};
use rowjet_codegen::{Declarations, Kernel, Number};

/// Every way to compile a program that differentiates in reverse, and the generator's own choice.
fn compilations(source: &str) -> Vec<(Choices, Declarations)> {
    let mut all = vec![Choices::default()];
    for method in [Method::Reverse, Method::Looped] {
        all.extend([Storage::Unrolled, Storage::Compact].map(|it| Choices { storage: Some(it), method: Some(method) }));
    }
    let compile = |choices| match testing::parse_choosing(source, choices) {
        Ok(declarations) => (choices, declarations),
        Err(error) => panic!("{choices:?}\n{source}\n{error}"),
    };
    all.into_iter().map(compile).collect()
}

fn kernel<'d>(declarations: &'d Declarations, name: &str) -> &'d Kernel {
    declarations.programs()[0].kernels().iter().find(|kernel| kernel.name() == name).unwrap()
}

fn numbers(values: &[f64]) -> Vec<Number> {
    values.iter().map(|&value| Number::from(value)).collect()
}

/// One output of a kernel. A block of derivatives with columns is given in full, as one by argument is.
#[track_caller]
fn output(kernel: &Kernel, arguments: &[Vec<Number>], name: &str) -> Vec<f64> {
    let is_named = |output: &rowjet_codegen::Output| {
        let own = output.field().name();
        own == name || (!output.by().is_empty() && own.strip_prefix(name).is_some_and(|by| by.starts_with('_')))
    };
    let position = kernel.outputs().iter().position(is_named).unwrap_or_else(|| panic!("{kernel:?} has no {name}"));
    let stored: Vec<f64> = kernel.evaluate(arguments).unwrap()[position].iter().map(|number| number.to_f64()).collect();
    let output = &kernel.outputs()[position];
    let Some(entries) = output.entries() else { return stored };

    let variables = kernel.variables().len();
    let mut full = vec![0.0; kernel.differentiated().len() * variables.pow(output.rank().unwrap() as u32)];
    for (entry, number) in entries.iter().zip(stored) {
        let mut indices = entry.variables().to_vec();
        // Turning and reversing a list of up to three gives each of its orders.
        for turn in 0..2 * indices.len() {
            indices.rotate_left(1);
            if turn == indices.len() {
                indices.reverse();
            }
            full[indices.iter().fold(entry.output(), |position, index| position * variables + index)] = number;
        }
    }
    full
}
