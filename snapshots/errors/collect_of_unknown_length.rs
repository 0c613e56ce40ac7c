#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    let v: Vec<f64> = (0..3).flat_map(|_| t.to_vec()).collect();
    v[0]
}
