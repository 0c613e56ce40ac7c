#[derivative(a = x[0])]
fn scaled(a: f64, x: &[f64]) -> f64 {
    a * x[0]
}

#[row(taylor(x))]
fn f(x: &[f64]) -> f64 {
    scaled(2.0, x)
}
