//! Programs whose long arrays are in memory, with positions, conditions and counts that differ by row.

use rowjet_runtime::prelude::*;

pub const CELLS: usize = 300;

/// Steps of the heat equation, with both ends held fixed. Each row takes its own number of them.
#[row(wrt(rate), order = 4, contract(hessian))]
pub fn heat(start: [f64; CELLS], rate: f64, steps: u32) -> [f64; CELLS] {
    let mut u = start;
    for _ in 0..steps {
        let old = u;
        for i in 1..CELLS - 1 {
            u[i] = old[i] + rate * (old[i - 1] - 2.0 * old[i] + old[i + 1]);
        }
    }
    u
}

/// Solves a tridiagonal system with −1 beside the diagonal.
#[row(types(f32, f64))]
pub fn tridiagonal<T: Real>(diagonal: [T; 500], mut x: [T; 500]) -> [T; 500] {
    let mut pivot = diagonal;
    for i in 1..500 {
        pivot[i] -= T::of(1.0) / pivot[i - 1];
        x[i] += x[i - 1] / pivot[i - 1];
    }
    x[499] /= pivot[499];
    for i in (0..499).rev() {
        x[i] = (x[i] + x[i + 1]) / pivot[i];
    }
    x
}

/// The determinant of a positive definite matrix, by Cholesky's method.
#[row]
pub fn determinant(a: [[f64; 24]; 24]) -> f64 {
    let mut l = [[0.0; 24]; 24];
    let mut product = 1.0;
    for j in 0..24 {
        for i in j..24 {
            let mut s = a[i][j];
            for k in 0..j {
                s -= l[i][k] * l[j][k];
            }
            l[i][j] = if i == j { s.sqrt() } else { s / l[j][j] };
        }
        product *= l[j][j] * l[j][j];
    }
    product
}

#[row(slices(x))]
pub fn histogram(x: &[f64]) -> [u32; 64] {
    let mut counts = [0; 64];
    for i in 0..x.len() {
        counts[(x[i] * 64.0) as usize] += 1;
    }
    counts
}

fn insert(sorted: &mut [f64; 100], len: usize, number: f64) {
    for j in (0..len).rev() {
        if sorted[j] <= number {
            sorted[j + 1] = number;
            return;
        }
        sorted[j + 1] = sorted[j];
    }
    sorted[0] = number;
}

/// The median of the squared distances from `centre` to the first `n` numbers of the slice.
#[row(slices(x), wrt(centre), order = 2, allow(iteration))]
pub fn median(x: &[f64], n: usize, centre: f64) -> f64 {
    let mut sorted = [0.0; 100];
    for i in 0..n {
        insert(&mut sorted, i, (x[i] - centre) * (x[i] - centre));
    }
    sorted[n / 2]
}

/// Each row reads `links` at positions of its own, between changes that are the same in all rows. So the lanes of a tile
/// share that array, while they start and leave the loops over `marks` at different times.
#[row(uniform(weights))]
pub fn chase(weights: [i32; 200], start: usize, limit: i32) -> (i32, u8) {
    let mut links = [0; 200];
    for i in 0..200 {
        links[i] = (i * 77 + 3) % 200;
    }
    let mut at = start;
    let mut marks = [0_u8; 200];
    for round in 0..40 {
        at = links[at];
        links[3 * round] = round;
        marks[at] += 1;
    }
    let mut sum = 0;
    for round in 0..start % 5 {
        for i in start..200 {
            sum += weights[i] * i32::from(marks[i]) + weights[(i + round) % 200];
            if sum > limit {
                return (sum, marks[start]);
            }
            marks[i] ^= 1;
        }
        if sum % 2 == 0 {
            for i in 1..200 {
                marks[i] ^= marks[i - 1];
            }
        }
    }
    (sum, marks[199])
}

/// One element of a block: a row's signal after a column's number of running sums, damped by `decay`, at `position`.
#[row(per_row(signal, position), per_column(rounds), wrt(decay))]
pub fn filtered(signal: [f64; 512], position: usize, rounds: u32, decay: f64) -> f64 {
    let mut y = signal;
    for _ in 0..rounds {
        for i in 1..512 {
            y[i] += decay * y[i - 1];
        }
    }
    y[position]
}

/// Pushes the primes below `n`, and gives the sieve that found them.
#[row]
pub fn sieve(n: usize, primes: &mut Vec<u32>) -> [bool; 200] {
    let mut is_composite = [false; 200];
    for i in 2..n {
        if !is_composite[i] {
            primes.push(i as u32);
            for factor in 2..(n - 1) / i + 1 {
                is_composite[i * factor] = true;
            }
        }
    }
    is_composite
}

/// Moves a generator's state on, and counts the draws that fall in a bucket that an earlier one has.
#[row]
pub fn collisions(state: &mut u32, draws: u32) -> u32 {
    let mut is_taken = [false; 256];
    let mut count = 0;
    for _ in 0..draws {
        *state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let bucket = (*state >> 24) as usize;
        count += u32::from(is_taken[bucket]);
        is_taken[bucket] = true;
    }
    count
}

/// The chance of exactly `k` successes in `n` trials, a trial at a time.
#[row(wrt(p), order = 2)]
pub fn binomial(p: f64, n: usize, k: usize) -> f64 {
    let mut chance = [0.0; 100];
    chance[0] = 1.0;
    for trial in 0..n {
        for j in (1..trial + 2).rev() {
            chance[j] = chance[j] * (1.0 - p) + chance[j - 1] * p;
        }
        chance[0] *= 1.0 - p;
    }
    chance[k]
}

/// Counts a row's `draws` into its own tally, and then turns the tally by one bucket.
#[row]
pub fn tally(counts: &mut [u32; 128], seed: u32, draws: u32) -> u32 {
    for draw in 0..draws {
        counts[((seed + draw * draw) % 128) as usize] += 1;
    }
    let old = *counts;
    for i in 0..128 {
        counts[i] = old[(i + 1) % 128];
    }
    old[0]
}
