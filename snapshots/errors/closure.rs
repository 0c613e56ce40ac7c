#[row]
pub fn f(x: f64) -> f64 {
    let square = |t: f64| t * t;
    square(x)
}
