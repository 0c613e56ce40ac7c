//! Programs whose rows are easy to compute by hand, so that the tests are of what happens to them afterwards.

use rowjet_runtime::prelude::*;

#[row(types(f64, f32, f16, bf16, i32, i64, u32, u64, usize, u8, bool))]
pub fn same<T>(x: T) -> T {
    x
}

#[row]
pub fn product(a: f64, b: f64) -> f64 {
    assert!(a != 7.0, "a must not be 7");
    a * b
}

pub struct Several {
    pub small: u8,
    pub table: [[f32; 2]; 3],
    pub wide: f64,
}

#[row(uniform(scale))]
pub fn several(x: [f32; 3], y: f64, scale: f32) -> Several {
    Several { small: (y * 9.0) as u8, table: [[x[0], x[0] * scale], [x[1], x[1] * scale], [x[2], x[2] * scale]], wide: y }
}

#[row]
pub fn advance(x: &mut f64, by: f64) -> f64 {
    assert!(by != 7.0, "the step must not be 7");
    *x += by;
    *x * by
}

#[row(per_row(weight), per_column(alpha, active))]
pub fn update(r: &mut f64, ap: f64, weight: f64, alpha: f64, active: bool) -> [f64; 2] {
    *r = if active { *r - alpha * ap } else { *r };
    [*r * *r, *r * weight]
}

#[row(per_row(diagonal, start, end), per_column(block))]
pub fn apply(
    ap: &mut f64,
    p: f64,
    diagonal: f64,
    start: usize,
    end: usize,
    neighbours: &[u32],
    values: &[f64],
    block: &[f64],
) -> f64 {
    assert!(end <= neighbours.len() && end <= values.len(), "the row ends after the last entry");
    let mut sum = diagonal * p;
    for k in start..end {
        sum += values[k] * block[neighbours[k] as usize];
    }
    *ap = sum;
    p * sum
}

#[row(per_row(row), per_column(column))]
pub fn below(row: f64, column: f64) -> bool {
    row < column
}

pub struct Many {
    pub counted: i32,
    pub multiples: [[f64; 9]; 5],
    pub narrow: [f32; 3],
    pub is_positive: bool,
}

/// It has too many numbers for a GPU to hold them all while it reduces them.
#[row]
pub fn many(x: f64) -> Many {
    let mut multiples = [[0.0; 9]; 5];
    for i in 0..45 {
        multiples[i / 9][i % 9] = x * (i as f64 - 7.5);
    }
    Many { counted: (x * 1e6) as i32, multiples, narrow: [x as f32, 0.3 * x as f32, -0.0], is_positive: x > 0.0 }
}

/// `x` times the bits in `len`, through an array of that length.
fn times_bits(x: f64, len: usize) -> f64 {
    let mut bits = vec![0.0; len + 1];
    for i in 1..len + 1 {
        bits[i] = bits[i / 2] + 1.0;
    }
    x * bits[len]
}

#[row]
pub fn tally(x: f64, len: usize, calls: &mut u32) -> f64 {
    assert!(x != 7.0, "x must not be 7");
    *calls += 1;
    times_bits(x, len)
}

#[row(per_row(len), per_column(limit))]
pub fn has_few_bits(len: usize, limit: f64) -> bool {
    times_bits(1.0, len) < limit
}
