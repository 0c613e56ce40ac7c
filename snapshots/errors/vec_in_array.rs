#[row]
fn f(x: f64, n: usize) -> f64 {
    let pair = [vec![x; n], vec![0.0; n]];
    let rows = vec![(vec![x; n], x); n];
    x
}
