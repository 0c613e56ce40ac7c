#[row]
pub fn checked_once(w: &[f64], x: &[f64], k: usize, d: usize) -> f64 {
    let mut u = x.to_vec();
    let mut sum = 0.0;
    example!("No check:");
    sum + u[0]
}

#[row(wrt(x))]
pub fn absorbed(x: f64, k: usize) -> f64 {
    let mut sum = 0.0;
    example!("w[k] = 4.0");
    sum
}
