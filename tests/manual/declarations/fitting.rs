#[row(wrt(slope), order = 2)]
pub fn dose_response(slope: f64, dose: f64) -> f64 {
    if dose.is_finite() { (slope * dose).exp() } else { slope.sqrt().powi(2) }
}
