#[row(wrt = "x")]
pub fn f(x: f64, n: i32) -> f64 {
    x * n as f64
}
