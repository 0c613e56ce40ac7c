#[row]
fn f(x: &[f64]) -> Vec<f64> {
    x.to_vec()
}
