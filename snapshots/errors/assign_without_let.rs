#[row]
pub fn f(x: f64) -> f64 {
    y = x * x;
    y + 1.0
}
