#[row(taylor(x), ragged(x))]
fn f(x: &[f64]) -> f64 {
    x[0]
}
