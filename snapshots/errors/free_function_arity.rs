#[row]
pub fn f(x: f64) -> f64 {
    log_add_exp(x)
}
