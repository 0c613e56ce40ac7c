const HALF_LN_TAU: f64 = 0.5 * std::f64::consts::TAU.ln();

#[row]
pub fn f(x: f64) -> f64 {
    x * HALF_LN_TAU
}
