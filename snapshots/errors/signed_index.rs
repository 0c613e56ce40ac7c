#[row]
pub fn f(x: [f64; 3], n: i32) -> f64 {
    x[n]
}
