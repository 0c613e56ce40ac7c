#[derivative(v = vec![1.0; v.len()])]
fn first(v: &[f64]) -> f64 {
    v[0]
}

#[derivative(x = vec![1.0; n])]
fn spread(x: f64, n: usize) -> Vec<f64> {
    vec![x; n]
}
