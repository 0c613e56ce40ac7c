#[row]
pub fn f(x: f64) -> f64 {
    1e999 * x
}
