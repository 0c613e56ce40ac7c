#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    let grown = |y| y.exp();
    grown(x).ln()
}
