//! Every form of `taylor`.

use rowjet_runtime::prelude::*;

#[row(types(f32, f64), taylor(x))]
pub fn rosenbrock<T: Real>(x: &[T]) -> T {
    let mut sum = T::of(0.0);
    for i in 1..x.len() {
        let valley = x[i] - x[i - 1] * x[i - 1];
        let offset = T::of(1.0) - x[i - 1];
        sum += T::of(100.0) * valley * valley + offset * offset;
    }
    sum
}

/// Its variables are the numbers of a table of arrays.
#[row(taylor(x), uniform(scale))]
pub fn weighted(x: &[[f64; 2]], weights: &[f64], scale: f64) -> f64 {
    let mut sum = 0.0;
    for i in 0..x.len() {
        sum += weights[i] * x[i][0] * x[i][0] + x[i][1] * x[i][1];
    }
    scale * sum
}

#[derivative(x = [2.0 * x[0], 2.0 * x[1]])]
fn norm(x: [f64; 2]) -> f64 {
    x[0] * x[0] + x[1] * x[1]
}

/// A long uniform array is passed as a table.
#[row(taylor(x), uniform(long))]
pub fn short_vector(x: [f64; 2], long: [f64; 40]) -> f64 {
    long[39] * norm(x)
}

struct Held {
    numbers: [f64; 40],
}

fn square_all(numbers: &mut [f64; 40]) {
    for i in 0..40 {
        numbers[i] *= numbers[i];
    }
}

fn reversed(numbers: [f64; 40]) -> [f64; 40] {
    let mut out = [0.0; 40];
    for i in 0..40 {
        out[39 - i] = numbers[i];
    }
    out
}

/// After one step, the sum of the squares of `x`.
#[row(taylor(x), uniform(steps))]
pub fn long_arrays(x: &[f64; 40], steps: u32) -> f64 {
    let mut held = Held { numbers: *x };
    let mut other = reversed(*x);
    square_all(&mut other);
    for _ in 0..steps {
        (held.numbers, other) = (other, held.numbers);
        for i in 1..40 {
            held.numbers[i] += held.numbers[i - 1];
        }
    }
    held.numbers[39]
}
