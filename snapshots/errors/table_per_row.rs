#[row(per_row(x))]
pub fn f(x: &[f64]) -> f64 {
    x[0]
}
