#[row]
pub fn f(x: f64) -> f64 {
    if x > 1.0 { 1.0 } elif x > 0.0 { x } else { 0.0 }
}
