#[row]
pub fn f(x: f64) -> f64 {
    const Y: f64 = 2.0 * x;
    Y
}
