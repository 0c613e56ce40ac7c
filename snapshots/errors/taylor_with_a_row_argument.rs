#[row(taylor(x))]
fn f(x: &[f64], scale: f64) -> f64 {
    scale * x[0]
}
