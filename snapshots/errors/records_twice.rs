#[row]
pub fn f(x: f64, low: &mut Vec<f64>, high: &mut Vec<f64>) {
    low.push(x);
}
