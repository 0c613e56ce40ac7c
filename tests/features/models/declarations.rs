//! Programs that are made into models.

use rowjet_runtime::prelude::*;

/// A Weibull regression, with a differentiated uniform.
#[row(wrt(eta, log_scale), uniform(log_scale), order = 2)]
pub fn weibull(eta: f64, log_scale: f64, log_time: f64, event: f64) -> f64 {
    assert!(event == 0.0 || event == 1.0, "event must be 0 or 1");
    let z = (log_time - eta) * (-log_scale).exp();
    z.exp() - event * (z - log_scale - log_time)
}

/// The shape of a survival row with delayed entry: `q0` may be minus infinity, and some second derivatives are zero.
#[row(wrt(q0, q1, qd, slope), uniform(scale), order = 2)]
pub fn entry(q0: f64, q1: f64, qd: f64, slope: f64, z: f64, event: bool, scale: f64) -> f64 {
    let shift = scale * slope * z;
    let entered = if q0 == f64::NEG_INFINITY { 0.0 } else { softplus(q0 + shift) };
    softplus(q1 + shift) - entered + if event { qd * qd * slope.cosh() } else { 0.0 }
}

/// A multinomial row: an array of variables, data of several sizes, and a table.
#[row(wrt(eta), order = 2)]
pub fn choice(eta: [f64; 3], counts: [f32; 3], group: u32, weights: &[[f64; 2]]) -> f64 {
    let (mut total, mut loss) = (0.0, 0.0);
    for k in 0..3 {
        total += eta[k].exp();
        loss -= counts[k] as f64 * eta[k];
    }
    weights[group as usize][1] * (loss + total.ln())
}

/// Variables whose fields interleave.
#[derive(Clone, Copy)]
pub struct Pair {
    pub a: f64,
    pub b: f64,
}

/// Generic, with variables out of the arguments' order, nested arrays, and names that generated code also has.
#[row(types(f32, f64), wrt(gain, w), uniform(shift, gain), order = 2)]
pub fn awkward<T: Real>(w: [[T; 1]; 2], shift: [T; 2], gain: [T; 2], bindings: T, model: T, send: T) -> T {
    let residual = gain[0] * w[0][0] + gain[1] * w[1][0] * w[0][0] + shift[1] - bindings;
    model * residual * residual + send * shift[0]
}

/// No second derivative, and a variable that is not used.
#[row(wrt(pairs), order = 2)]
pub fn flat(pairs: [Pair; 2]) -> f64 {
    pairs[0].a + 2.0 * pairs[0].b + 4.0 * pairs[1].a
}
