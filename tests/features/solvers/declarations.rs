//! Roots, integrals and inner derivatives that have closed forms. rustc compiles this file too.

use rowjet_runtime::prelude::*;

/// ln(a). Newton's method takes more steps the further that is from 0, and there is none if a ≤ 0.
#[row(wrt(a), order = 2, types(f64, f32))]
pub fn logarithm<T: Real>(a: T) -> T {
    find_root(|x: T| x.exp() - a, T::of(0.0))
}

/// The cube root of a number from −1,000 to 1,000.
#[row(wrt(a), order = 1)]
pub fn cube_root(a: f64) -> f64 {
    find_root_between(|x| x * x * x - a, -10.0, 10.0)
}

/// tᵖ/p. A small power makes the integrand singular at 0, and a negative one makes the integral diverge.
#[row(wrt(p, t), order = 1)]
pub fn power_integral(p: f64, t: f64) -> f64 {
    integrate(|u: f64| u.powf(p - 1.0), 0.0, t)
}

/// An integral of functions that have the same bits under rustc.
#[row]
pub fn weighted_sigmoid(shift: f64, t: f64) -> f64 {
    integrate(|u: f64| sigmoid(shift + u) / u.sqrt(), 0.0, t)
}

/// The time at which the hazard exp(levels\[group\] + growth·u) has added up to `total`.
#[row(wrt(levels, growth), order = 1)]
pub fn time_of(levels: &[f64], growth: f64, group: usize, total: f64) -> f64 {
    let hazard = |u: f64| (levels[group] + growth * u).exp();
    find_root(|t| integrate(hazard, 0.0, t) - total, 1.0)
}

/// The slope of tanh(a·u) at u = x.
#[row(wrt(a, x), order = 1)]
pub fn slope(a: f64, x: f64) -> f64 {
    grad(|u: f64| (a * u).tanh(), x)
}

/// Lambert's W, whose loop is never differentiated.
#[derivative(x = (-result).exp() / (1.0 + result))]
fn lambert_w(x: f64) -> f64 {
    let mut w: f64 = 0.0;
    loop {
        let step = (w - x * (-w).exp()) / (w + 1.0);
        w -= step;
        if step.abs() < 1e-15 {
            return w;
        }
    }
}

/// x, the long way round.
#[row(wrt(x), order = 2)]
pub fn round_trip(x: f64) -> f64 {
    lambert_w(x * x.exp())
}
