//! What a call gives for an output that is summed over its rows.

use rowjet_codegen::testing::{self, Axes};
use rowjet_codegen::{Kernel, Number, Scalar};

use crate::batch::{Batch, Row};

/// The results of each row, with the total of the whole batch in place of its own part of each summed output.
pub fn with_sums(kernel: &Kernel, batch: &Batch, mut results: Vec<Row>) -> Vec<Row> {
    // A call computes an axis only once if no input varies over it.
    let varies = |axis| kernel.arguments().iter().any(|argument| [axis, Axes::All].contains(&testing::axes(argument)));
    let height = if varies(Axes::Rows) { batch.height() } else { 1 };
    let width = if varies(Axes::Columns) { batch.width } else { 1 };
    let computed: Vec<usize> = (0..height).flat_map(|first| (first * batch.width..).take(width)).collect();

    for output in (0..kernel.outputs().len()).filter(|&output| kernel.outputs()[output].is_summed()) {
        let total = |position: usize| {
            let terms: Vec<Number> = computed.iter().map(|&row| results[row][output][position]).collect();
            let zero = Number::from_bits(terms[0].ty(), 0);
            add(tree_sum(&terms), zero)
        };
        let totals: Vec<Number> = (0..results[0][output].len()).map(total).collect();
        results.iter_mut().for_each(|row| row[output].clone_from(&totals));
    }
    results
}

/// The perfect binary tree over the positions of at least one term.
fn tree_sum(terms: &[Number]) -> Number {
    if let [only] = terms {
        return *only;
    }
    let (left, right) = terms.split_at(terms.len().next_power_of_two() / 2);
    add(tree_sum(left), tree_sum(right))
}

fn add(a: Number, b: Number) -> Number {
    match a.ty() {
        Scalar::F64 => (a.to_f64() + b.to_f64()).into(),
        Scalar::F32 => (a.to_f64() as f32 + b.to_f64() as f32).into(),
        other => panic!("a derivative is never `{other}`"),
    }
}
