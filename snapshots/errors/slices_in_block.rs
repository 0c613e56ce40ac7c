#[row(slices(x), per_row(i))]
pub fn f(x: &[f64], i: usize) -> f64 {
    x[i]
}
