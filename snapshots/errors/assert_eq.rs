#[row]
pub fn f(x: f64) -> f64 {
    assert_eq!(x, 1.0);
    x
}
