//! Right programs that combine operands, and results of every type to reduce.

#[row(wrt(rate), ragged(terms))]
pub fn relax(state: &mut [f64; 2], rate: f64, terms: &[f64]) -> f64 {
    for i in 0..terms.len() {
        state[i % 2] += rate * terms[i];
    }
    state[0] * state[1] + rate
}

#[row(wrt(x), per_row(of_row), per_column(of_column), slices(of_row), ragged(of_column))]
pub fn sliced_block(x: f64, of_row: &[f64], of_column: &[f64]) -> f64 {
    let mut sum = of_row[1] * x;
    for i in 0..of_column.len() {
        sum += of_column[i] * x * x;
    }
    sum
}

/// Keeps a long array in memory.
#[row(wrt(x))]
pub fn running(x: f64, weights: &[f64; 50]) -> f64 {
    let mut sums = [0.0; 51];
    for i in 0..50 {
        sums[i + 1] = sums[i] * x + weights[i];
    }
    sums[50] + sums[(weights[0] * 100.0) as usize + 20]
}

#[row]
pub fn every_type(x: f64, n: i32) -> ([f64; 2], f32, f16, bf16, i32, i64, u8, u32, usize, bool) {
    let narrow = x as f32;
    ([x, -x], narrow, f16::from_f32(narrow), bf16::from_f32(narrow), n, n as i64, n as u8, n as u32, n as usize, n > 0)
}

#[row]
pub fn positive(x: f64) -> bool {
    x > 0.0
}
