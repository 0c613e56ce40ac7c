#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    let link = [f64::exp, f64::ln][x as usize];
    link(t[0])
}
