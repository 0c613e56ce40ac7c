#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    t.iter().zip(t).map(|a, b| a * b).sum::<f64>().ln()
}
