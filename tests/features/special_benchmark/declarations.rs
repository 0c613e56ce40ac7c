//! One program for each function, with no derivatives.

#[row]
pub fn asin_value(x: f64) -> f64 {
    x.asin()
}

#[row]
pub fn acos_value(x: f64) -> f64 {
    x.acos()
}

#[row]
pub fn asinh_value(x: f64) -> f64 {
    x.asinh()
}

#[row]
pub fn acosh_value(x: f64) -> f64 {
    x.acosh()
}

#[row]
pub fn atanh_value(x: f64) -> f64 {
    x.atanh()
}

#[row]
pub fn ndtri_value(x: f64) -> f64 {
    ndtri(x)
}

#[row]
pub fn erfinv_value(x: f64) -> f64 {
    erfinv(x)
}

#[row]
pub fn logit_value(x: f64) -> f64 {
    logit(x)
}

#[row]
pub fn trigamma_value(x: f64) -> f64 {
    trigamma(x)
}

#[row]
pub fn ln_beta_value(x: f64, y: f64) -> f64 {
    ln_beta(x, y)
}

#[row]
pub fn ln_poch_value(x: f64, y: f64) -> f64 {
    ln_poch(x, y)
}

#[row]
pub fn exprel_value(x: f64) -> f64 {
    exprel(x)
}

#[row]
pub fn ln_1p_rel_value(x: f64) -> f64 {
    ln_1p_rel(x)
}

#[row]
pub fn sinc_value(x: f64) -> f64 {
    sinc(x)
}

#[row]
pub fn log1m_exp_value(x: f64) -> f64 {
    log1m_exp(x)
}

#[row]
pub fn log_diff_exp_value(x: f64, y: f64) -> f64 {
    log_diff_exp(x, y)
}

#[row]
pub fn log_ndtr_diff_value(x: f64, y: f64) -> f64 {
    log_ndtr_diff(x, y)
}

#[row]
pub fn log_gammainc_value(x: f64, y: f64) -> f64 {
    log_gammainc(x, y)
}

#[row]
pub fn log_gammaincc_value(x: f64, y: f64) -> f64 {
    log_gammaincc(x, y)
}

#[row]
pub fn log_betainc_value(x: f64, y: f64, z: f64) -> f64 {
    log_betainc(x, y, z)
}

#[row]
pub fn log_stdtr_value(x: f64, y: f64) -> f64 {
    log_stdtr(x, y)
}

#[row]
pub fn log_bessel_i_value(x: f64, y: f64) -> f64 {
    log_bessel_i(x, y)
}

#[row]
pub fn log_bessel_k_value(x: f64, y: f64) -> f64 {
    log_bessel_k(x, y)
}

#[row]
pub fn log_ndtr2_value(x: f64, y: f64, z: f64) -> f64 {
    log_ndtr2(x, y, z)
}
