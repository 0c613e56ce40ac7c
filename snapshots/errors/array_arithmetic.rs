#[row]
pub fn f(x: [f64; 3]) -> f64 {
    (x * 2.0)[0]
}
