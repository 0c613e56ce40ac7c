//! Functions of a vector: first those whose derivatives have closed forms, then those with long local arrays, and
//! then those with data for each row.

use rowjet_runtime::prelude::*;

#[row(types(f32, f64), taylor(x))]
pub fn rosenbrock<T: Real>(x: &[T]) -> T {
    let mut sum = T::of(0.0);
    for i in 1..x.len() {
        let (valley, offset) = (x[i] - x[i - 1] * x[i - 1], T::of(1.0) - x[i - 1]);
        sum += T::of(100.0) * valley * valley + offset * offset;
    }
    sum
}

/// xᵀAx / 2, with A row-major.
#[row(taylor(x))]
pub fn quadratic(a: &[f64], x: &[f64]) -> f64 {
    let mut sum = 0.0;
    for i in 0..x.len() {
        let mut inner = 0.0;
        for j in 0..x.len() {
            inner += a[i * x.len() + j] * x[j];
        }
        sum += x[i] * inner;
    }
    0.5 * sum
}

/// A fixed length, and an argument with a name that the kernels also use.
#[row(taylor(x), uniform(seed))]
pub fn gaussian(x: &[f64; 10_000], seed: f64) -> f64 {
    assert!(seed > 0.0, "the width must be positive");
    let mut sum = 0.0;
    for i in 0..10_000 {
        sum += x[i] * x[i];
    }
    (-sum / (2.0 * seed * seed)).exp()
}

#[derivative(a = 0.5 / root(a))]
fn root(a: f64) -> f64 {
    a.sqrt()
}

/// The length of a path through points, in `f32` and summed in `f64`, as far as the first with a negative height.
#[row(taylor(points))]
pub fn path(points: &[[f32; 2]]) -> f64 {
    let mut length = 0.0;
    for i in 1..points.len() {
        let ([x0, y0], [x1, y1]) = (points[i - 1], points[i]);
        if y1 < 0.0 {
            return length;
        }
        let (dx, dy) = (x1 as f64 - x0 as f64, y1 as f64 - y0 as f64);
        length += root(dx * dx + dy * dy);
    }
    length
}

/// Σ (y[i] − y[i − 1])² over y = x² − mean(x²), with y[0] replaced by 0.
#[row(taylor(x))]
pub fn roughness(x: &[f64; 10_000]) -> f64 {
    let (mut y, mut sum) = ([0.0; 10_000], 0.0);
    for i in 0..10_000 {
        y[i] = x[i] * x[i];
        sum += y[i];
    }
    for i in 0..10_000 {
        y[i] -= sum / 10_000.0;
    }
    y[0] = 0.0;
    let mut total = 0.0;
    for i in 1..10_000 {
        total += (y[i] - y[i - 1]) * (y[i] - y[i - 1]);
    }
    total
}

/// Changes a copy of the vector, and has an infinite slope at x[0] = 0.
#[row(taylor(x))]
pub fn cusp(x: [f64; 3]) -> f64 {
    let mut y = x;
    y[0] = y[0].sqrt();
    (y[0] + y[1] * y[1]) * 2.0 + y[2].powi(3)
}

const CELLS: usize = 10_000;

/// The energy left after some steps of nonlinear diffusion, weighted by how much of it lies to the left.
#[row(types(f32, f64), taylor(start), uniform(steps))]
pub fn diffusion<T: Real>(start: &[T; CELLS], steps: u32) -> T {
    let (mut u, mut next) = (*start, *start);
    for _ in 0..steps {
        for i in 1..CELLS - 1 {
            next[i] = u[i] + T::of(0.2) * (u[i - 1] - T::of(2.0) * u[i] + u[i + 1]) * (T::of(1.0) + u[i] * u[i]);
        }
        (u, next) = (next, u);
    }
    next[0] = u[0] * u[0];
    for i in 1..CELLS {
        next[i] = next[i - 1] + u[i] * u[i];
    }
    let mut sum = T::of(0.0);
    for i in (0..CELLS).rev() {
        sum += next[i] * u[i] * u[i] / next[CELLS - 1];
    }
    sum
}

const WIDTH: usize = 48;

fn layer(weights: &[[f64; WIDTH]], input: &[f64]) -> [f64; WIDTH] {
    let mut output = [0.0; WIDTH];
    for i in 0..input.len() {
        for j in 0..WIDTH {
            output[j] += weights[i][j] * input[i];
        }
    }
    for j in 0..WIDTH {
        output[j] /= (1.0 + output[j] * output[j]).sqrt();
    }
    output
}

/// Three layers, of which the last two have the same weights.
#[row(taylor(x), uniform(inner))]
pub fn network(x: &[f64], first: &[[f64; WIDTH]], inner: &[[f64; WIDTH]; WIDTH]) -> f64 {
    layer(inner, &layer(inner, &layer(first, x)))[0]
}

#[derive(Clone, Copy)]
struct Bin {
    used: bool,
    count: u32,
    weight: f16,
    sums: [f64; 2],
}

fn sort_into(bins: &mut [Bin; 40], x: &[f64]) {
    for i in 0..x.len() {
        if x[i] > 0.99 {
            return;
        }
        let bin = (20.0 * (x[i] + 1.0)) as usize;
        bins[bin].used = true;
        bins[bin].count += 1;
        bins[bin].weight = f16::from_f32(i as f32);
        bins[bin].sums[i % 2] += x[i] * x[i];
    }
}

/// Keeps every size of number in memory, at places that depend on the vector.
#[row(taylor(x))]
pub fn histogram(x: &[f64]) -> f64 {
    let mut bins = [Bin { used: false, count: 0, weight: f16::from_f32(0.0), sums: [0.0; 2] }; 40];
    if x.len() > 2 {
        sort_into(&mut bins, x);
    }
    let mut total = 0.0;
    for i in 0..40 {
        let Bin { used, count, weight, sums } = bins[i];
        if used {
            total += (sums[0] + 2.0 * sums[1]).sqrt() * (weight.to_f32() as f64) / (count as f64);
        }
    }
    total
}

/// exp(−rate·|x − centre|²) at each row's own point. Its data has names that the kernels also use.
#[row(types(f32, f64), taylor(x), slices(x))]
pub fn bump<T: Real>(centre: T, x: &[T], direction: T) -> T {
    let rate = direction;
    assert!(rate > T::of(0.0), "the rate must be positive");
    let mut sum = T::of(0.0);
    for i in 0..x.len() {
        sum += (x[i] - centre) * (x[i] - centre);
    }
    (-rate * sum).exp()
}

/// (w·x)³, with a long array of weights for each row, and running sums that are kept in memory.
#[row(taylor(x))]
pub fn cubed(weights: &[f64; 40], x: &[f64; 40]) -> f64 {
    let mut sums = [0.0; 41];
    for i in 0..40 {
        sums[i + 1] = sums[i] + weights[i] * x[i];
    }
    sums[40].powi(3)
}

/// scale·Σ x[pick]³, over each row's own picks.
#[row(taylor(x), ragged(picks), slices(scale))]
pub fn picked(picks: &[u32], x: &[f64], scale: &[f64]) -> f64 {
    let mut sum = 0.0;
    for k in 0..picks.len() {
        sum += x[picks[k] as usize].powi(3);
    }
    scale[0] * sum
}

/// The network at each row's own point.
#[row(taylor(x), slices(x), uniform(inner))]
pub fn network_at(x: &[f64], first: &[[f64; WIDTH]], inner: &[[f64; WIDTH]; WIDTH]) -> f64 {
    network(x, first, inner)
}
