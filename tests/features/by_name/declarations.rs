//! A small program of each kind. The Python tests call these too.

use rowjet_runtime::prelude::*;

/// A "bowl" with a \ in its docs.
///
/// It is least where `x` is `target`.
#[row(wrt(x, log_scale), uniform(log_scale), order = 2, contract(hessian), partials((x, log_scale)), dense((log_scale)))]
pub fn bowl(x: [f64; 2], log_scale: f64, target: f64) -> f64 {
    assert!(target.is_finite(), "the target must be finite");
    ((x[0] - target).powi(2) + (x[1] + target).powi(2)) * (-2.0 * log_scale).exp() + 4.0 * log_scale
}

#[row(types(f32, f64), wrt(radius, angle), contract(jacobian))]
pub fn polar<T: Real>(radius: T, angle: T) -> [T; 2] {
    [radius * angle.cos(), radius * angle.sin()]
}

#[row(types(i32, u8, f16, bf16))]
pub fn less<T: PartialOrd>(a: T, b: T) -> bool {
    a < b
}

#[row(per_row(left), per_column(right, columns), uniform(mix))]
pub fn outer(left: f64, right: f64, columns: &[f64], mix: [[f32; 2]; 2]) -> f64 {
    left * right + columns[0] + mix[0][1] as f64
}

#[row(wrt(w, bias), uniform(bias), slices(x))]
pub fn squared_error(w: &[f64], bias: f64, x: &[f64], y: f64) -> f64 {
    let residual = w.iter().zip(x).map(|(w, x)| w * x).sum::<f64>() + bias - y;
    residual * residual
}

#[row(wrt(effects, by), contract(jacobian))]
pub fn gather(effects: &[f64], level: u32, by: f64) -> f64 {
    effects[level as usize] * by
}

#[row(wrt(eta), order = 2, ragged(targets))]
pub fn visits(eta: f64, targets: &[f64]) -> f64 {
    targets.iter().map(|target| (eta - target) * (eta - target)).sum()
}

/// A group of observations, whose predictors are summed.
#[row(wrt(eta), ragged(eta), contract(hessian))]
pub fn pooled(eta: &[f64], total: f64) -> f64 {
    (eta.iter().sum::<f64>() - total).powi(2)
}

#[row(wrt(eta), order = 3)]
pub fn counts(eta: f64, count: f64) -> f64 {
    eta.exp() - count * eta
}

#[row(wrt(step))]
pub fn multiples(step: f64, count: u32, found: &mut Vec<f64>) -> bool {
    for k in 0..count {
        found.push(step * (k + 1) as f64);
    }
    count > 0
}

#[row]
pub fn add_where(total: &mut f64, step: f64, active: bool) {
    if active {
        *total += step;
    }
}

#[row(taylor(x))]
pub fn cubes(x: &[f64], scale: f64) -> f64 {
    scale * x.iter().map(|x| x * x * x).sum::<f64>()
}

#[derive(Clone, Copy)]
pub enum Link {
    Identity,
    Square = 4,
}

/// Some of its arguments have names that mean something else in Python.
#[row(uniform(link))]
pub fn linked(link: Link, lambda: f64, device: Option<f64>, out: i64) -> (f64, i64) {
    let mean = match link {
        Link::Identity => lambda,
        Link::Square => lambda * lambda,
    };
    (mean * device.unwrap_or(1.0), out + 1)
}

/// A row that takes as long as it is told to.
#[row]
pub fn spin(x: f64, steps: u64) -> f64 {
    let mut x = x;
    for _ in 0..steps {
        x = x * 0.5 + 1.0;
    }
    x
}
