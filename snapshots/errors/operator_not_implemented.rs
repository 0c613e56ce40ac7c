struct Point(f64, f64);

#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    (Point(x, x) * 2.0).0
}
