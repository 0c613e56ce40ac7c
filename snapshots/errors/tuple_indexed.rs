#[row]
pub fn f(p: (f64, f64)) -> f64 {
    p[0]
}
