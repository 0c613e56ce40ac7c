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

// Each program below is exp(Σ w·z) + Σ w·exp(z), over all the numbers z that it is differentiated by. Their weights w are
// data, or for a uniform or an array a quarter. So one closed form has the derivatives of them all.

fn of_three(a: f64, b: f64, shared: f64, v: f64, w: f64) -> f64 {
    (v * a + w * b + 0.25 * shared).exp() + v * a.exp() + w * b.exp() + 0.25 * shared.exp()
}

/// Every derivative to the third.
#[row(wrt(a, b, shared), uniform(shared), order = 3)]
pub fn by_orders(shared: f64, b: f64, a: f64, v: f64, w: f64) -> f64 {
    of_three(a, b, shared, v, w)
}

/// The second and the third only along a direction.
#[row(wrt(a, b, shared), uniform(shared), contract(hessian, third))]
pub fn by_products(shared: f64, b: f64, a: f64, v: f64, w: f64) -> f64 {
    of_three(a, b, shared, v, w)
}

/// Only a gradient.
#[row(wrt(a))]
pub fn by_gradient(a: f64, v: f64) -> f64 {
    (v * a).exp() + v * a.exp()
}

/// A group with two ragged slices of different lengths, an array and a uniform, out of the order of `wrt`.
#[row(wrt(a, pair, b, shared), ragged(a, b, v, w), uniform(shared), contract(hessian, third))]
pub fn group(shared: f64, b: &[f64], pair: [f64; 2], a: &[f64], v: &[f64], w: &[f64], is_valid: bool) -> f64 {
    assert!(is_valid, "the group is not valid");
    let mut index = 0.25 * (pair[0] + pair[1] + shared);
    let mut total = 0.25 * (pair[0].exp() + pair[1].exp() + shared.exp());
    for i in 0..a.len() {
        index += v[i] * a[i];
        total += v[i] * a[i].exp();
    }
    for i in 0..b.len() {
        index += w[i] * b[i];
        total += w[i] * b[i].exp();
    }
    index.exp() + total
}

/// Groups of one length.
#[row(wrt(a), slices(a, v), order = 2)]
pub fn panel(a: &[f64], v: &[f64]) -> f64 {
    let mut index = 0.0;
    let mut total = 0.0;
    for i in 0..a.len() {
        index += v[i] * a[i];
        total += v[i] * a[i].exp();
    }
    index.exp() + total
}
