#[row]
pub fn f(x: f64) -> f64 {
    let mut s = x;
    s += 1.0;
}
