#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    t.iter().peekable().map(|y| y.exp()).sum::<f64>().ln()
}
