#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    t.first()? * x
}
