#[row]
pub fn f(x: Vec<f64>) -> f64 {
    x[0]
}
