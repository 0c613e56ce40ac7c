#[row]
pub fn f(x: f64) -> f64 {
    if x > 0.0 and x < 1.0 { x } else { 0.0 }
}
