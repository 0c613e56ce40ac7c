#[row]
pub fn product(a: f64, b: f64) -> f64 {
    a * b
}

#[row]
pub fn square(x: f64) -> f64 {
    x * x
}

#[row(per_column(norm))]
pub fn step(x: &mut f64, norm: f64) {
    *x /= norm.sqrt();
}
