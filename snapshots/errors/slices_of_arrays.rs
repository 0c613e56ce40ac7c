#[row(slices(x))]
pub fn f(x: &[[f64; 2]]) -> f64 {
    x[0][0]
}
