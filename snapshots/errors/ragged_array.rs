#[row(ragged(x))]
pub fn f(x: [f64; 3]) -> f64 {
    x[0]
}
