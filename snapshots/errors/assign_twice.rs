#[row]
pub fn f(x: f64) -> f64 {
    let y;
    y = x;
    y = 2.0 * x;
    y
}
