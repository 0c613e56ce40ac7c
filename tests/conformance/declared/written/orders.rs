//! High orders, contractions, chosen partials and custom rules.

use rowjet_runtime::prelude::*;

use super::helpers::dot;

#[row(wrt(x), order = 4, contract(hessian, third, fourth))]
pub fn ridge(x: [f64; 3], w: [f64; 3]) -> f64 {
    dot(x, w).exp()
}

#[row(wrt(x, y, z), order = 0, partials((x, x), (x, y, y, z), (z)))]
pub fn monomial(x: f64, y: f64, z: f64) -> f64 {
    x * x * x * y * y * z
}

/// Solves w + w³ = x by bisection, whose own derivative is zero. Each order of the rule comes from the one before.
#[derivative(x = 1.0 / (1.0 + 3.0 * cubic_root(x) * cubic_root(x)))]
fn cubic_root(x: f64) -> f64 {
    let (mut low, mut high) = (-4.0, 4.0);
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        if middle + middle * middle * middle > x { high = middle } else { low = middle }
    }
    low
}

#[row(wrt(x), order = 4)]
pub fn implicit(x: f64) -> f64 {
    cubic_root(x)
}

#[derivative(x = 1.0)]
fn straight_through(x: f64) -> f64 {
    x.round()
}

#[row(wrt(x), order = 2)]
pub fn rule_in_a_loop(x: f64, steps: u8) -> f64 {
    let mut product = 1.0;
    for _ in 0..steps % 8 {
        product *= straight_through(x);
    }
    product
}

#[derivative(v = [2.0 * s * v[0], 2.0 * s * v[1]], s = dot(v, v))]
fn scaled_norm(v: [f64; 2], s: f64) -> f64 {
    (s * dot(v, v)).floor()
}

#[row(wrt(v, s), order = 4)]
pub fn rule_of_an_array(v: [f64; 2], s: f64) -> f64 {
    scaled_norm(v, s)
}

#[derivative(v = [[v[1], v[0]], [0.0, 3.0]])]
fn two_floors(v: [f64; 2]) -> [f64; 2] {
    [(v[0] * v[1]).floor(), (3.0 * v[1]).floor()]
}

#[row(wrt(v), order = 2)]
pub fn rule_of_a_vector(v: [f64; 2]) -> [f64; 2] {
    two_floors(v)
}

#[derivative(a = [2.0 * a[0], 3.0])]
fn widened(a: [f32; 2]) -> f64 {
    (a[0] * a[0] + 3.0 * a[1]).floor() as f64
}

#[derivative(a = (2.0 * a) as f32)]
fn narrowed(a: f64) -> f32 {
    (a * a).floor() as f32
}

#[row(wrt(x, y), order = 2)]
pub fn rules_between_types(x: f32, y: f64) -> f64 {
    widened([x * x, x]) / 2.0 + (x * narrowed(y * y)) as f64
}
