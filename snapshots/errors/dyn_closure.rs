fn at_one(f: &dyn Fn(f64) -> f64) -> f64 {
    f(1.0)
}

#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    at_one(&|y| y.exp() * x)
}
