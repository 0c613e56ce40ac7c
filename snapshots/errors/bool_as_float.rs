#[row]
pub fn f(x: f64) -> f64 {
    (x > 0.0) as f64
}
