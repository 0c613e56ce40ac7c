#[row]
pub fn normal_intercept(sigma: f64, y: f64) -> f64 {
    let loss = |intercept: f64| 0.5 * (y - intercept).powi(2);
    example!("let laplace");
    laplace
}

#[row(wrt(eta), order = 3)]
pub fn count(eta: f64, y: f64) -> f64 {
    eta.exp() - y * eta
}
