//! Programs whose memory or results have sizes that are known only at run time.

use rowjet_runtime::prelude::*;

/// Its gradient has a tape of `steps` entries.
#[row(wrt(rates), order = 1)]
pub fn recurrence(rates: [f64; 12], steps: usize, calls: &mut u32) -> f64 {
    *calls += 1;
    let mut state = 0.5;
    for step in 0..steps {
        let mut next = vec![state; steps.min(3)];
        for k in 0..12 {
            next[0] = next[0] * 0.5 + rates[k] * (state + step as f64).sin();
        }
        state = next[0];
    }
    state
}

/// `x` times the bits in `len`, through an array of that length.
#[row]
pub fn times_bits(x: f64, len: usize, calls: &mut u32) -> f64 {
    *calls += 1;
    let mut bits = vec![0.0; len + 1];
    for i in 1..len + 1 {
        bits[i] = bits[i / 2] + 1.0;
    }
    x * bits[len]
}

/// The gradient by `levels` is scattered, and that by `x` has the length of `x`.
#[row(wrt(levels, x), slices(x), order = 1)]
pub fn effects(levels: &[f64], x: &[f64], first: usize) -> f64 {
    let mut sum = 0.0;
    for i in 0..x.len() {
        sum += levels[(first + i * i) % levels.len()] * x[i];
    }
    sum * sum
}
