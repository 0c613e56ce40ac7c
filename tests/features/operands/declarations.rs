//! Programs that combine kinds of operand. rustc compiles them too, as the reference.

use rowjet_runtime::prelude::*;

#[derive(Clone, Copy)]
pub struct Term {
    pub weight: f32,
    pub powers: [f64; 2],
}

/// A quadratic in `x` for each row, from any number of terms.
#[row(wrt(x), order = 2, ragged(terms))]
pub fn quadratic(x: f64, terms: &[Term]) -> f64 {
    let mut sum = 0.0;
    for k in 0..terms.len() {
        let term = terms[k];
        sum += term.weight as f64 * (term.powers[0] * x + term.powers[1] * x * x);
    }
    sum
}

#[row(ragged(entries))]
pub fn pick(entries: &[i32], index: usize) -> i32 {
    entries[index]
}

#[row]
pub fn multiples(step: i32, count: i32, found: &mut Vec<i32>) {
    for k in 0..count {
        found.push(step * (k + 1));
    }
}

#[row(ragged(entries))]
pub fn total(entries: &[i32]) -> i32 {
    let mut sum = 0;
    for k in 0..entries.len() {
        sum += entries[k];
    }
    sum
}

fn horner(coefficients: &[f64], x: f64) -> f64 {
    let mut sum = 0.0;
    for k in 0..coefficients.len() {
        sum = sum * x + coefficients[k];
    }
    sum
}

/// An element of a block, with a slice along each choice of axes.
#[row(per_row(of_row), per_column(of_column), slices(of_row, of_column, of_element))]
pub fn sliced_block(x: f64, of_row: &[f64], of_column: &[f64], of_element: &[f64]) -> f64 {
    horner(of_row, x) + 2.0 * horner(of_column, x) + 4.0 * horner(of_element, x)
}

/// The same with ragged slices for the rows and the columns.
#[row(per_row(of_row), per_column(of_column), ragged(of_row, of_column))]
pub fn ragged_block(x: f64, of_row: &[f64], of_column: &[f64]) -> f64 {
    horner(of_row, x) + 2.0 * horner(of_column, x)
}

/// Every new number depends on an old one at another position.
#[row(wrt(step))]
pub fn reverse(x: &mut [[f64; 2]; 3], step: f64) -> f64 {
    let old = *x;
    for i in 0..3 {
        x[i] = [old[2 - i][1] + step, old[2 - i][0]];
    }
    old[0][0] * step
}

/// Long enough to be kept in memory, and indexed by what the row reads.
#[row]
pub fn tally(counts: &mut [u32; 200], first: usize, stride: usize) {
    for k in 0..50 {
        let position = (first + k * stride) % 200;
        counts[position] += counts[(position + 1) % 200] % 7;
    }
}

#[row(per_column(scale))]
pub fn rotate(point: &mut [f64; 2], scale: f64) -> f64 {
    *point = [-scale * point[1], scale * point[0]];
    point[0]
}

/// A loss whose data are a slice and a ragged slice.
#[row(wrt(eta), order = 2, slices(weights), ragged(targets))]
pub fn visits(eta: f64, weights: &[f64], targets: &[f64]) -> f64 {
    let mut loss = 0.0;
    for k in 0..targets.len() {
        let residual = eta - targets[k];
        loss += weights[k % weights.len()] * residual * residual;
    }
    loss
}

/// A loss that keeps a long array in memory. It is `eta * eta` times the greatest count in a histogram.
#[row(wrt(eta), order = 2)]
pub fn crowded(eta: f64, seed: u32) -> f64 {
    let mut counts = [0.0; 300];
    let mut state = seed;
    for _ in 0..400 {
        state = (state * 75 + 74) % 65537;
        counts[state as usize % 300] += 1.0;
    }
    let mut greatest = 0.0_f64;
    for k in 0..300 {
        greatest = greatest.max(counts[k]);
    }
    eta * eta * greatest
}

/// Its parameter on a GPU is more than 4 KiB.
#[row(wrt(eta), order = 2, uniform(weights))]
pub fn many_uniforms(eta: f64, choice: u32, weights: [f64; 600]) -> f64 {
    eta * eta * weights[choice as usize] + weights[599]
}
