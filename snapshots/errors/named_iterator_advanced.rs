#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    let mut rest = t.iter();
    rest.next();
    rest.sum()
}
