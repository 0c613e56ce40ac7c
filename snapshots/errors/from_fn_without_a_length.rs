#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    let a = std::array::from_fn(|i| t[i]);
    a[0] + a[1]
}
