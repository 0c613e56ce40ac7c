#[row]
pub fn f(x: f64, n: i32) -> f64 {
    match n {
        0 => x,
        1 => -x,
    }
}
