#[row]
pub fn f(x: f64, n: i64) -> f64 {
    x * f64::from(n)
}
