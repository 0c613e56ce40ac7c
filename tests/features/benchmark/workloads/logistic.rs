use rowjet_runtime::prelude::*;

/// A logistic regression with 100 shared weights.
#[row(wrt(w), uniform(w), slices(x), order = 1)]
pub fn logistic(w: [f64; 100], x: &[f64], y: f64) -> f64 {
    let mut s = 0.0;
    for i in 0..x.len() {
        s += w[i] * x[i];
    }
    softplus(s) - y * s
}

/// The same with any number of weights.
#[row(wrt(w), slices(x), order = 1)]
pub fn long_logistic(w: &[f64], x: &[f64], y: f64) -> f64 {
    let mut s = 0.0;
    for i in 0..x.len() {
        s += w[i] * x[i];
    }
    softplus(s) - y * s
}
