#[row(wrt(t))]
pub fn f(t: &[f64]) -> f64 {
    t[0]
}
