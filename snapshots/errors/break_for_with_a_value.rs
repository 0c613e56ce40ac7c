#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    for y in t {
        break y;
    }
    x
}
