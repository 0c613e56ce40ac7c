#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    let link = if x > 0.0 { f64::exp } else { f64::ln };
    link(t[0])
}
