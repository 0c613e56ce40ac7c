#[row]
pub fn f(x: double) -> f64 {
    x
}
