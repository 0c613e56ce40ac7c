#[row]
pub fn f(x: f64) -> f64 {
    let mut s = 0;
    s += x;
    s as f64
}
