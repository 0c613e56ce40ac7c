//! What the other files call.

pub const WEIGHTS: [f64; 4] = [0.125, 0.25, 0.5, 0.125];

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

pub fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    let mut sum = 0.0;
    for i in 0..N {
        sum += a[i] * b[i];
    }
    sum
}

pub fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// Scales `x` unless the factor is negative, and says whether it did.
pub fn scale(x: &mut f64, factor: f64) -> bool {
    if factor < 0.0 {
        return false;
    }
    *x *= factor;
    true
}
