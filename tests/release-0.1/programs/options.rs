//! Every option of `#[row]` but `taylor`.

use rowjet_runtime::prelude::*;

/// Negative log-likelihood of one right-censored Weibull observation.
#[row(wrt(eta, log_scale), uniform(log_scale), order = 2)]
pub fn weibull(eta: f64, log_scale: f64, log_time: f64, event: f64) -> f64 {
    assert!(event == 0.0 || event == 1.0, "event must be 0 or 1");
    let z = (log_time - eta) * (-log_scale).exp();
    z.exp() - event * (z - log_scale - log_time)
}

/// No partial is zero, so every release stores them all. Each `y` in a partial doubles it.
#[row(wrt(x, y), order = 4, contract(hessian, third, fourth), partials((x, x, y), (y)))]
pub fn tilted(x: f64, y: f64) -> f64 {
    (x + 2.0 * y).exp()
}

#[row(wrt(x), order = 2, dense((x, x)))]
pub fn squares(x: [f64; 2]) -> f64 {
    x[0] * x[0] + 3.0 * x[1] * x[1]
}

#[row(wrt(y, x), contract(hessian), dense((x), (y, x)))]
pub fn pair(x: f64, y: f64) -> [f64; 2] {
    [x * y, x + y]
}

#[row(wrt(x), order = 0)]
pub fn product(x: f64, y: f64) -> f64 {
    x * y
}

#[row(wrt(x))]
pub fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    let mut sum = 0.0;
    for i in (0..coefficients.len()).rev() {
        sum = sum * x + coefficients[i];
    }
    sum
}

#[row(wrt(x), slices(coefficients))]
pub fn own_polynomial(x: f64, coefficients: &[f64]) -> f64 {
    polynomial(x, coefficients)
}

#[row]
pub fn divisors(n: u32, found: &mut Vec<u32>) -> bool {
    for d in 2..n {
        if n % d == 0 {
            found.push(d);
        }
    }
    found.len() == 0
}

pub struct Rise {
    pub at: usize,
    pub ends: [f64; 2],
}

fn note(found: &mut Vec<Rise>, at: usize, ends: [f64; 2]) {
    found.push(Rise { at, ends });
}

#[row(slices(x))]
pub fn rises(x: &[f64], found: &mut Vec<Rise>) {
    for at in 1..x.len() {
        if x[at] > x[at - 1] {
            note(found, at, [x[at - 1], x[at]]);
        }
    }
}

#[row]
pub fn add_where(x: &mut f64, step: f64, active: bool) {
    if active {
        *x += step;
    }
}

#[row(wrt(step))]
pub fn advance(state: &mut (f64, u32), step: f64) -> f64 {
    state.0 += step;
    state.1 += 1;
    state.0 * step
}

#[row(per_row(start, end), per_column(x))]
pub fn sparse_product(start: usize, end: usize, columns: &[u32], values: &[f64], x: &[f64]) -> f64 {
    assert!(end <= columns.len() && end <= values.len(), "an offset is out of range");
    let mut sum = 0.0;
    for k in start..end {
        sum += values[k] * x[columns[k] as usize];
    }
    sum
}

#[row(wrt(x), per_row(d), per_column(alpha), uniform(shift))]
pub fn scaled(x: f64, d: f64, alpha: f64, shift: f64) -> f64 {
    d * alpha * x + shift
}

fn dot<T: Real, const N: usize>(a: [T; N], b: [T; N]) -> T {
    let mut sum = T::of(0.0);
    for i in 0..N {
        sum += a[i] * b[i];
    }
    sum
}

#[row(types(f32, f64), wrt(w), uniform(target), order = 2)]
pub fn residual<T: Real>(w: [T; 2], x: [T; 2], target: T) -> T {
    T::of(0.5) * (dot(w, x) - target).powi(2)
}

#[row]
pub fn within(x: f32, centre: f32, radius: f32) -> bool {
    assert!(radius >= 0.0, "radius is negative");
    (x - centre).abs() <= radius
}

#[row(wrt(eta), uniform(weight), order = 2)]
pub fn least_squares(eta: f64, y: f64, weight: f64, offsets: &[f64]) -> f64 {
    0.5 * weight * (eta + offsets[0] - y).powi(2)
}
