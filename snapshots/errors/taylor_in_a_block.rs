#[row(taylor(x), per_row(scale))]
fn f(x: &[f64], scale: f64) -> f64 {
    scale * x[0]
}
