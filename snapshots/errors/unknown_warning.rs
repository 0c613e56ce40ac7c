#[row(allow(loops))]
pub fn f(x: f64) -> f64 {
    x
}
