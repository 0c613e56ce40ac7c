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

// The rest have loops that a warp can share out, if the rows are few and long.

/// Sums and a maximum of several types, through a branch. The gradient has tapes.
#[row(wrt(x, shift), slices(x), ragged(y))]
pub fn long_sums(x: &[f64], shift: f64, y: &[u8]) -> f64 {
    assert!(y.len() <= x.len(), "there are more responses than predictors");
    let mut total = 0.0;
    let mut greatest = 0u8;
    let mut is_any_negative = false;
    let mut rounded = 0.0f32;
    for i in 0..y.len() {
        total += if y[i] > 1 { (x[i] + shift).tanh() } else { x[i] * shift };
        greatest = greatest.max(y[i]);
        is_any_negative |= x[i] < 0.0;
        rounded += y[i] as f32 / 3.0;
    }
    total * total + greatest as f64 + rounded as f64 + if is_any_negative { 1.0 } else { 0.0 }
}

/// Each iteration reads what its neighbour writes, in one loop before it does and in the other long after.
#[row(wrt(x), slices(x))]
pub fn long_stencil(x: &[f64], lag: usize) -> f64 {
    let mut u = x.to_vec();
    for i in 1..u.len() {
        u[i - 1] = (u[i - 1] + 0.5 * u[i]).tanh();
    }
    for i in lag..u.len() {
        u[i] = (u[i] - 0.25 * u[i - lag]).tanh();
    }
    u.iter().map(|u| u * u).sum()
}

/// Each iteration has a loop of its own length.
#[row(slices(x))]
pub fn long_halvings(x: &[f64]) -> f64 {
    let mut total = 0.0;
    for x in x {
        let mut rest = 100.0 * x.abs();
        while rest > 1.0 {
            rest *= 0.5;
        }
        total += rest;
    }
    total
}

/// Its gradient goes to entries that the row chooses.
#[row(wrt(x), slices(x))]
pub fn long_choice(x: &[f64], first: usize, weights: &[f64]) -> f64 {
    let scale: f64 = weights.iter().map(|weight| weight.tanh()).sum();
    scale * x[first % x.len()] * x[(first * first) % x.len()]
}
