#[row]
pub fn f(x: f64) -> f64 {
    let sigmoid = sigmoid(x);
    sigmoid(sigmoid)
}
