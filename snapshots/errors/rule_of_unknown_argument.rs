#[derivative(a = b, c = a)]
fn product(a: f64, b: f64) -> f64 {
    a * b
}

#[row]
pub fn f(x: f64) -> f64 {
    product(x, x)
}
