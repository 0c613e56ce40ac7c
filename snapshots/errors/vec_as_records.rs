fn clear(v: &mut Vec<f64>) {
    v.push(0.0);
}

#[row]
fn f(x: f64, n: usize) -> f64 {
    let mut v = vec![x; n];
    clear(&mut v);
    v[0]
}
