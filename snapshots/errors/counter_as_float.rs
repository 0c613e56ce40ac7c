#[row]
pub fn f(x: f64) -> f64 {
    let mut s = 0.0;
    for i in 0..3 {
        s += i * x;
    }
    s
}
