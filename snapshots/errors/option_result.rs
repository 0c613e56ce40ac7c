#[row]
pub fn f(x: f64) -> Option<f64> {
    x
}
