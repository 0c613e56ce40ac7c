//! Arrays, tuples, structs and tables, as arguments and as results.

use rowjet_runtime::prelude::*;

use super::helpers::{Point, WEIGHTS, dot, larger, scale};

pub struct Moments {
    pub mean: f64,
    pub positive: bool,
    pub powers: [f64; 2],
}

#[derive(Clone, Copy)]
pub struct Knot {
    pub at: f64,
    pub degree: u8,
}

#[row(wrt(x), uniform(matrix), order = 2)]
pub fn quadratic_form(x: [f64; 3], matrix: [[f64; 3]; 3]) -> f64 {
    dot(x, [dot(matrix[0], x), dot(matrix[1], x), dot(matrix[2], x)])
}

#[row(wrt(r, angle), order = 2)]
pub fn polar(r: f64, angle: f64) -> [f64; 2] {
    [r * angle.cos(), r * angle.sin()]
}

#[row(wrt(pair, point), order = 1)]
pub fn moments(point: Point, pair: (f64, i32)) -> Moments {
    let Point { x, y } = point;
    let (weight, count) = pair;
    Moments { mean: weight * x + count as f64 * y, positive: x > 0.0, powers: [y * y, larger(x, 1.0)] }
}

#[row(wrt(corners), order = 2)]
pub fn area(corners: [Point; 3]) -> (f64, u32) {
    let (mut twice, mut above) = (0.0, 0);
    for i in 0..3 {
        let (a, b) = (corners[i], corners[(i + 1) % 3]);
        twice += a.x * b.y - b.x * a.y;
        above += (a.y > 0.0) as u32;
    }
    (0.5 * twice, above)
}

#[row(wrt(x), order = 1)]
pub fn look_up(x: f64, group: usize, slopes: &[f64], lines: &[[f32; 2]], side: u8) -> f64 {
    x * slopes[group] + lines[0][side as usize] as f64 * WEIGHTS[group % 4]
}

#[row(wrt(x), order = 2)]
pub fn spline(x: f64, knots: &[Knot]) -> f64 {
    let mut sum = 0.0;
    for k in 0..knots.len() {
        let mut term = 1.0;
        for _ in 0..knots[k].degree % 4 {
            term *= x - knots[k].at;
        }
        sum += if x > knots[k].at { term } else { 0.0 };
    }
    sum
}

#[row(wrt(values, factor), order = 1)]
pub fn scale_one(mut values: [f64; 3], position: usize, factor: f64) -> ([f64; 3], bool) {
    let done = scale(&mut values[position], factor);
    (values, done)
}

#[row(wrt(a), uniform(a, b), order = 2)]
pub fn only_uniforms(a: f64, b: [f64; 2]) -> f64 {
    a * a * b[0] + b[1]
}
