#[row]
pub fn f(x: f64) -> f64 {
    let mut s = x;
    for _ in 0..9 {
        if s > 9.0 {
            break;
        }
        s *= 2.0;
    }
    s
}
