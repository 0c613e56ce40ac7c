//! Every type of an argument and of a result.

use rowjet_runtime::prelude::*;

#[derive(Clone, Copy)]
pub struct Point {
    pub a: f64,
    pub b: [f32; 2],
}

pub type Tagged = (f64, u8);

#[row]
pub fn integers(a: i32, b: i64, c: u8, d: u32, e: u64, f: usize) -> (i32, i64, u8, u32, u64, usize) {
    (a + 1, b * 2, c + 200, d - 1, e << 1, f / 2)
}

#[row]
pub fn halves(a: f16, b: bf16) -> (f16, bf16, f32) {
    (a + a, bf16::from_f32(a.to_f32()), (b * b).to_f32())
}

#[row]
pub fn parts(q: Tagged, p: Point, ps: [Point; 3], t: &[[f64; 2]]) -> (f64, bool) {
    (q.0 + p.a + p.b[1] as f64 + ps[2].a + ps[1].b[0] as f64 + t[q.1 as usize][1], q.1 > 0)
}

pub struct Moments {
    pub mean: f64,
    pub powers: [f64; 2],
    pub positive: bool,
}

#[row(wrt(x))]
pub fn moments(x: f64) -> Moments {
    Moments { mean: 2.0 * x, powers: [x * x, x * x * x], positive: x > 0.0 }
}

pub struct Line {
    pub slope: f64,
    pub shift: f64,
}

#[row(wrt(line), uniform(matrix))]
pub fn stretched(line: Line, matrix: [[f64; 2]; 2]) -> f64 {
    line.slope * matrix[0][1] + line.shift * matrix[1][0]
}

#[row]
pub fn transposed(m: [[f64; 2]; 2]) -> [[f64; 2]; 2] {
    [[m[0][0], m[1][0]], [m[0][1], m[1][1]]]
}
