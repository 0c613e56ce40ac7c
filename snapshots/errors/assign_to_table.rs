#[row]
pub fn f(t: &[f64]) -> f64 {
    t[0] = 1.0;
    t[0]
}
