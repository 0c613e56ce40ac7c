#[derivative(a = b)]
fn product(a: f64, b: f64) -> f64 {
    a * b
}

#[row(wrt(x, y))]
pub fn f(x: f64, y: f64) -> f64 {
    product(x, y)
}
