#[row]
pub fn f(x: f64) -> f64 {
    let y = x * x
    y + 1.0
}
