//! Programs that are differentiated by tables and slices, or whose rows need memory of run-time size.

use rowjet_runtime::prelude::*;

/// Every row reads every weight. It has a table, a uniform and a slice in `wrt`.
#[row(wrt(w, bias, x), uniform(bias), slices(x), order = 2, contract(hessian))]
pub fn logistic(w: &[f64], bias: f64, x: &[f64], y: f64) -> f64 {
    let mut eta = bias;
    for i in 0..x.len() {
        eta += w[i] * x[i];
    }
    softplus(eta) - y * eta
}

/// Each row chooses its own weights, perhaps more than once.
#[row(wrt(w), slices(k), order = 2)]
pub fn chosen(w: &[f64], k: &[u32], scale: f64) -> f64 {
    let mut sum = 0.0;
    for i in 0..k.len() {
        sum += w[k[i] as usize];
    }
    scale * sum.exp()
}

/// The squared distance between two entries of a table of single-precision points.
#[row(wrt(points))]
pub fn distance(points: &[[f32; 2]], from: u32, to: u32) -> f32 {
    let a = points[from as usize];
    let b = points[to as usize];
    (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])
}

/// The logarithm of 1 plus the exponentials of a row's own entries.
#[row(wrt(x, t), ragged(x), order = 2)]
pub fn log_sum(x: &[f64], t: f64) -> f64 {
    let mut sum = 1.0;
    for i in 0..x.len() {
        sum += (t * x[i]).exp();
    }
    sum.ln()
}

/// A block whose rows choose a weight.
#[row(wrt(w), per_row(k), per_column(scale))]
pub fn outer(w: &[f64], k: u32, scale: f64) -> f64 {
    (scale * w[k as usize]).sin()
}

/// Takes the sine of each entry `steps` times, so its tape is as long as the slice times the steps.
#[row(wrt(x), slices(x))]
pub fn relax(x: &[f64], steps: u32) -> f64 {
    let mut u = x.to_vec();
    for _ in 0..steps {
        for i in 0..u.len() {
            u[i] = u[i].sin();
        }
    }
    let mut sum = 0.0;
    for i in 0..u.len() {
        sum += u[i];
    }
    sum
}

/// Adds `steps` to the state, and sums each state on the way times a weight.
#[row(wrt(w))]
pub fn advance(state: &mut f64, w: &[f64], steps: usize) -> f64 {
    let mut states = vec![0.0; steps];
    for i in 0..steps {
        *state += 1.0;
        states[i] = *state;
    }
    let mut sum = 0.0;
    for i in 0..steps {
        let weight = w[i % w.len()];
        sum += weight * weight * states[steps - 1 - i];
    }
    sum
}

/// The sum of `(eta - i)²` for `i` below `count`, by way of an array.
#[row(wrt(eta), order = 2)]
pub fn history(eta: f64, count: usize) -> f64 {
    let mut residuals = vec![eta; count];
    for i in 0..count {
        residuals[i] -= i as f64;
    }
    let mut sum = 0.0;
    for i in 0..count {
        sum += residuals[i] * residuals[i];
    }
    sum
}

/// The first stage of a chain: a point on a circle, whose radius is an entry of a table.
#[row(wrt(radii, angle), contract(jacobian))]
pub fn place(radii: &[f64], group: u32, angle: f64) -> [f64; 2] {
    let radius = radii[group as usize];
    [radius * angle.cos(), radius * angle.sin()]
}

/// The second stage: the dot product of two of those points.
#[row(wrt(points))]
pub fn bond(points: &[[f64; 2]], from: u32, to: u32) -> f64 {
    let a = points[from as usize];
    let b = points[to as usize];
    a[0] * b[0] + a[1] * b[1]
}

/// A wide result from a wide argument.
#[row]
pub fn scaled(x: [[f32; 13]; 11], scale: f32) -> [[f32; 13]; 11] {
    let mut y = x;
    for i in 0..11 {
        for j in 0..13 {
            y[i][j] = scale * x[i][j];
        }
    }
    y
}

/// The right factor is 3.
#[derivative(x = 2.0 * x * x)]
fn cube(x: f64) -> f64 {
    x * x * x
}

/// Only its last entry has the wrong derivative.
#[row(wrt(w))]
pub fn faulty(w: &[f64], scale: f64) -> f64 {
    let mut sum = 0.0;
    for i in 0..w.len() {
        sum += w[i] * w[i];
    }
    scale * (sum + cube(w[w.len() - 1]))
}
