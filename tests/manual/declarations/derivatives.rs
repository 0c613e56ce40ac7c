#[row(wrt(a, b, c, d))]
pub fn recurrence(a: f64, b: f64, c: f64, d: f64, series: &[f64]) -> f64 {
    let mut state = 0.0;
    let mut loss = 0.0;
    example!("series[t]");
    loss
}
