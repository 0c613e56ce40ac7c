#[row]
pub fn f(x: f64) -> f64 {
    if 0.0 < x < 1.0 { x } else { 0.0 }
}
