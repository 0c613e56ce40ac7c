//! Every builtin function.

use rowjet_runtime::prelude::*;

#[row(types(f32, f64), wrt(x))]
pub fn elementary<T: Real>(x: T, y: T) -> [T; 21] {
    [
        x.sqrt(),
        x.recip(),
        x.cbrt(),
        x.powi(3),
        x.powf(y),
        x.exp(),
        x.exp2(),
        x.exp_m1(),
        x.ln(),
        x.ln_1p(),
        x.log2(),
        x.log10(),
        x.sin(),
        x.cos(),
        x.tan(),
        x.atan(),
        x.atan2(y),
        x.hypot(y),
        x.sinh(),
        x.cosh(),
        x.tanh(),
    ]
}

#[row]
pub fn special(x: f64, y: f64) -> [f64; 11] {
    [
        erf(x),
        erfc(x),
        erfcx(x),
        ndtr(x),
        log_ndtr(x),
        ln_gamma(x),
        digamma(x),
        sigmoid(x),
        softplus(x),
        log_add_exp(x, y),
        xlogy(x, y),
    ]
}

#[row]
pub fn exact(x: f64, y: f64) -> ([f64; 10], [bool; 2]) {
    let numbers = [
        x.abs(),
        x.signum(),
        x.min(y),
        x.max(y),
        x.clamp(-1.0, 1.0),
        x.floor(),
        x.ceil(),
        x.round(),
        x.copysign(y),
        x.mul_add(2.0, y),
    ];
    (numbers, [y.is_nan(), y.is_finite()])
}
