#[row]
pub fn f(link: impl Fn(f64) -> f64, x: f64) -> f64 {
    link(x)
}
