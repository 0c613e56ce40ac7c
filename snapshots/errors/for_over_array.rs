#[row]
pub fn f(x: [f64; 3]) -> f64 {
    let mut s = 0.0;
    for t in x {
        s += t;
    }
    s
}
