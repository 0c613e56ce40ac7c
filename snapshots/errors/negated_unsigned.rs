#[row]
pub fn f(n: u32) -> f64 {
    -n as f64
}
