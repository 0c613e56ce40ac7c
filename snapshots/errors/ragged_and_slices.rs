#[row(ragged(x), slices(x))]
pub fn f(x: &[f64]) -> f64 {
    x[0]
}
