#[row]
pub fn square(x: f64) -> f64 {
    x * x
}

#[row]
pub fn recurrence(start: usize, end: usize, y: &[f64]) -> f64 {
    let mut state = 0.0_f64;
    example!("each row has its own count");
    state
}

#[row(wrt(scale))]
pub fn stencil(scale: f64, v: &[f64], n: usize) -> f64 {
    let mut u = vec![scale; n];
    example!("eight `i` at a time");
    u[n - 1]
}
