#[row]
pub fn f(x: f64) -> f64 {
    1.0 − x
}
