//! A few small programs, with one of each kind of operand that a part has to cut.

use rowjet_runtime::prelude::*;

#[row(types(f64, f16, i32, bool))]
pub fn same<T>(x: T) -> T {
    x
}

#[row(uniform(scale))]
pub fn advance(x: &mut f64, by: f64, scale: f64) -> [f64; 2] {
    assert!(by != 7.0, "the step must not be 7");
    *x += by * (scale * scale);
    [*x * by, by]
}

#[row(per_row(start), per_column(block))]
pub fn window(x: f64, start: usize, block: &[f64]) -> f64 {
    let mut sum = x;
    for k in start..block.len() {
        sum += block[k];
    }
    sum
}

/// Each row adds to one entry of the gradient by `effects`.
#[row(wrt(effects))]
pub fn lookup(effects: &[f64], level: usize, y: f64) -> f64 {
    let residual = effects[level] - y;
    residual * residual
}

/// `visits_weight` is a table that all rows share, though its name is like those of the ragged slice's arrays.
#[row(wrt(eta, log_scale), uniform(log_scale, shift), ragged(visits), order = 2)]
pub fn loss(eta: f64, log_scale: f64, shift: f64, visits: &[f64], visits_weight: &[f64], weight: f32) -> f64 {
    assert!(weight >= 0.0, "the weight must not be negative");
    let mut sum = 0.0;
    for k in 0..visits.len() {
        let residual = (eta + shift - visits[k]) * log_scale;
        sum += visits_weight[k] * residual * residual;
    }
    weight as f64 * sum
}

/// A row takes as long as it is asked to.
#[row(wrt(x), order = 2)]
pub fn slow(x: f64, steps: u32) -> f64 {
    let mut y = x;
    for _ in 0..steps {
        y = y * x * 0.5 + 0.25;
    }
    y
}

/// A row is a group of observations.
#[row(wrt(eta, gain), ragged(eta, y), contract(hessian, third))]
pub fn group(eta: &[f64], y: &[f64], gain: f64) -> f64 {
    let mut sum = 0.0;
    for k in 0..eta.len() {
        sum += eta[k] - y[k];
    }
    gain * sum * sum * sum
}
