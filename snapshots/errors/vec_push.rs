#[row]
fn f(x: f64, n: usize) -> f64 {
    let mut v = vec![0.0; n];
    v.push(x);
    v[0]
}
