#[row(taylor(x, y))]
fn f(x: &[f64], y: &[f64]) -> f64 {
    x[0] * y[0]
}
