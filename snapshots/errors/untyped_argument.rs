#[row]
pub fn f(x) -> f64 {
    x
}
