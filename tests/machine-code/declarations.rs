//! Rows that a compiler's own vectoriser gives up on. All of their arithmetic differs from row to row.

use rowjet_runtime::prelude::*;

/// Short and straight, which is the one kind that is left to that vectoriser.
#[row(wrt(x, y), order = 2)]
pub fn plain(x: f64, y: f64) -> f64 {
    log_ndtr(x * y) + x.exp()
}

/// Straight and so long that AVX2 takes it interleaved. It has a check, a constant argument and an `f32`.
#[row(wrt(x, y), uniform(scale), order = 2)]
pub fn interleaved(x: f64, y: f64, z: f32, scale: f64) -> f64 {
    assert!(y > 0.0, "y is not positive");
    let tails = log_ndtr(x * scale) - log_ndtr(x - y);
    let product = if x < -0.5 { 0.0 } else { x * y };
    product + tails + y.powf(2.5) * z.exp() as f64
}

/// A Jacobian of 64 numbers.
#[row(wrt(x))]
pub fn many_outputs(x: [f64; 8]) -> [f64; 8] {
    let mut square = 0.0;
    for i in 0..8 {
        square += x[i] * x[i];
    }
    let mut unit = x;
    for i in 0..8 {
        unit[i] /= square.sqrt();
    }
    unit
}

/// Reads a table at the row's own index.
#[row(types(f32, f64), wrt(x))]
pub fn own_index<T: Real>(x: T, index: u32, table: &[T]) -> T {
    (table[index as usize] * x).exp()
}

/// Both loops have the row's own length, and the inner one may stop early.
#[row]
pub fn divergent(x: f64, outer: u8, table: &[f64]) -> f64 {
    let mut sum = 0.0;
    for i in 0..outer as usize {
        sum += shrink(x, i, outer as usize, table);
    }
    sum
}

fn shrink(x: f64, steps: usize, first: usize, table: &[f64]) -> f64 {
    let mut term = x;
    for step in 0..steps {
        term = term * table[(first + step) % table.len()] / (1.0 + term * term);
        if term.abs() < 1e-3 {
            return 0.0;
        }
    }
    term
}

/// Its gradient keeps a tape of the row's own length, and adds to the entries that the row chose.
#[row(wrt(weights))]
pub fn taped(x: f64, steps: u8, weights: &[f64]) -> f64 {
    let mut state = x;
    for step in 0..steps as usize {
        state = (state * weights[(step + steps as usize) % weights.len()] + x).tanh();
    }
    state
}

/// Its gradient keeps a tape of an array in scratch memory.
#[row(wrt(x), slices(x), uniform(steps))]
pub fn in_memory(x: &[f64], steps: u8) -> f64 {
    let mut u = x.to_vec();
    for _ in 0..steps {
        for i in 1..u.len() {
            u[i] += u[i - 1] * u[i] / 4.0;
        }
    }
    u[u.len() - 1]
}

/// Long enough to be compiled in parts, with a divergent loop around some of them.
#[row]
pub fn long(x: f64, steps: u8) -> f64 {
    let mut state = [x, 0.5, -x];
    for _ in 0..steps {
        state = stir(stir(stir(state)));
    }
    state[0] + state[1] + state[2]
}

fn stir(state: [f64; 3]) -> [f64; 3] {
    let stirred = turn(turn(turn(turn(turn(turn(state))))));
    [stirred[0] + state[2], stirred[1], stirred[2]]
}

fn turn([a, b, c]: [f64; 3]) -> [f64; 3] {
    [(a * b).tanh() + c, (b - c).tanh() + a, (c + a).tanh()]
}

/// One row, with loops that take strips and some that must not. `shift` sets how near two accesses come.
#[row(wrt(x), uniform(shift))]
pub fn along(x: &[f64], shift: usize) -> f64 {
    let n = x.len();
    let mut u = x.to_vec();
    let mut pairs = vec![[0.0; 2]; n];
    // A stencil, whose adjoints overlap.
    let v = u.clone();
    for i in 2..n {
        u[i - 1] = v[i - 2] * v[i] - 0.5 * v[i - 1] + i as f64 / 64.0;
    }
    // Each iteration reads what the next overwrites.
    for i in 1..n {
        u[i - 1] = u[i - 1] * 0.25 + u[i] * x[i];
    }
    // A recurrence.
    for i in 1..n {
        u[i] += u[i - 1] * x[i] / 2.0;
    }
    // A recurrence whose distance is known only at run time.
    for i in shift..n {
        u[i] -= u[i - shift] * x[i] / 3.0;
    }
    for i in 0..n {
        if u[i] > 0.0 {
            pairs[i] = [u[i].tanh(), u[i] * x[n - 1 - i]];
        }
    }
    let mut sum = 0.0;
    for i in 0..n {
        sum = if x[i] < 0.9 { sum + pairs[i][0].exp() * pairs[i][1] } else { 0.5 * sum };
    }
    sum
}
