#[row]
pub fn f(x: f64) -> f64 {
    assert!(x > 0.0, "x is {x}");
    x
}
