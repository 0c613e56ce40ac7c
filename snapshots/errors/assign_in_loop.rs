#[row]
pub fn f(x: f64) -> f64 {
    let y;
    for _ in 0..3 {
        y = x;
    }
    y
}
