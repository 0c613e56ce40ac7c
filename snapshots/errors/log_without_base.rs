#[row]
pub fn f(x: f64) -> f64 {
    x.log()
}
