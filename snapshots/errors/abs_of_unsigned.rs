#[row]
pub fn f(n: u32) -> f64 {
    n.abs() as f64
}
