//! Every closed-form function, and the fused multiply-adds that a platform might round twice. No row is refused.

use rowjet_runtime::prelude::*;

#[row(types(f32, f64))]
pub fn exponentials<T: Real>(x: T, y: T) -> [T; 16] {
    [
        x.exp(),
        x.exp2(),
        x.exp_m1(),
        x.ln(),
        x.ln_1p(),
        x.log2(),
        x.log10(),
        x.log(y),
        x.powf(y),
        x.powi(5),
        x.cbrt(),
        x.sqrt(),
        x.hypot(y),
        sigmoid(x),
        softplus(x),
        logit(x),
    ]
}

#[row(types(f32, f64))]
pub fn angles<T: Real>(x: T, y: T) -> [T; 14] {
    [
        x.sin(),
        x.cos(),
        x.tan(),
        x.asin(),
        x.acos(),
        x.atan(),
        x.atan2(y),
        x.sinh(),
        x.cosh(),
        x.tanh(),
        x.asinh(),
        x.acosh(),
        x.atanh(),
        sinc(x),
    ]
}

#[row]
pub fn special(x: f64, y: f64) -> [f64; 19] {
    [
        erf(x),
        erfc(x),
        erfcx(x),
        erfinv(x),
        ndtr(x),
        ndtri(x),
        log_ndtr(x),
        log_ndtr_diff(x, y),
        ln_gamma(x),
        digamma(x),
        trigamma(x),
        ln_beta(x, y),
        ln_poch(x, y),
        exprel(x),
        ln_1p_rel(x),
        log1m_exp(x),
        log_add_exp(x, y),
        log_diff_exp(x, y),
        xlogy(x, y),
    ]
}

/// With a table it is vector code.
#[row(types(f32, f64))]
pub fn exact<T: Real>(x: T, y: T, index: u32, table: &[T]) -> [T; 10] {
    let z = table[index as usize];
    [x.mul_add(y, z), x * y + z, x / y, x % y, x.min(y), x.max(y), x.floor(), x.round(), x.trunc(), x.signum()]
}

/// Sums that lie just beside a tie between two subnormals: in scalar code, in vector code, once for all rows, and folded.
#[row(uniform(shared))]
pub fn near_ties(x: u8, shared: u8) -> [f32; 3] {
    [near_tie(x as u32), near_tie(shared as u32) + near_tie(shared as u32 + 1), near_tie(1)]
}

#[row]
pub fn near_ties_in_vectors(index: u32, table: &[u8]) -> f32 {
    near_tie(table[index as usize] as u32)
}

fn near_tie(steps: u32) -> f32 {
    let least_subnormal = f32::MIN_POSITIVE * f32::EPSILON;
    (-4.136913e-25_f32).mul_add(1.6936524e-21, (65537 + steps) as f32 * least_subnormal)
}

#[row(wrt(eta), order = 2)]
pub fn logistic(eta: f64, y: f64) -> f64 {
    softplus(eta) - y * eta
}
