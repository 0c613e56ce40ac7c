#[row(wrt(x))]
pub fn f(x: f64) -> i32 {
    x as i32
}
