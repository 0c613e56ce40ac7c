//! The peer on the CPU: the survival row as one would write it by hand, a row at a time, calling the C math library.
//!
//! It skips the terms that a row does not have. It has no tail formulas, so it is right only for ordinary inputs.

use std::f64::consts::FRAC_1_SQRT_2;

const HALF_LN_2PI: f64 = 0.918_938_533_204_672_8;

unsafe extern "C" {
    safe fn erfc(x: f64) -> f64;
}

/// The value, the gradient and the six entries of the Hessian, in rowjet's order.
pub fn row([q0, q1, qd, slope, weight, event, z, cov]: [f64; 8], scale: f64) -> [f64; 11] {
    let k = scale * scale * cov;
    let c = (1.0 + k * slope * slope).sqrt();
    let c1 = k * slope / c;
    let c2 = (k - c1 * c1) / c;
    let e0 = q0 * c + scale * slope * z;
    let e1 = q1 * c + scale * slope * z;
    let s0 = q0 * c1 + scale * z;
    let s1 = q1 * c1 + scale * z;

    let [mut loss, a1, a2] = log_survival(e0);
    let [mut b1, mut b2, mut gd, mut hd, mut gs, mut hs] = [0.0; 6];
    if event != 1.0 {
        let [value, first, second] = log_survival(e1).map(|term| (event - 1.0) * term);
        (loss, b1, b2) = (loss + value, first, second);
    }
    if event != 0.0 {
        loss += event * (0.5 * e1 * e1 + HALF_LN_2PI - (qd * c).ln());
        (b1, b2, gd) = (b1 + event * e1, b2 + event, -event / qd);
        (hd, gs, hs) = (-gd / qd, -event * c1 / c, event * (c1 * c1 - c2 * c) / (c * c));
    }
    let gradient = [a1 * c, b1 * c, gd, a1 * s0 + b1 * s1 + gs];
    let h0s = a2 * c * s0 + a1 * c1;
    let h1s = b2 * c * s1 + b1 * c1;
    let hss = a2 * s0 * s0 + b2 * s1 * s1 + (a1 * q0 + b1 * q1) * c2 + hs;
    let [g0, g1, g2, g3] = gradient;
    [loss, g0, g1, g2, g3, a2 * c * c, h0s, b2 * c * c, h1s, hd, hss].map(|entry| weight * entry)
}

/// ln Φ(−e) and its first two derivatives.
fn log_survival(e: f64) -> [f64; 3] {
    let tail = 0.5 * erfc(e.abs() * FRAC_1_SQRT_2);
    let (survival, logarithm) = if e > 0.0 { (tail, tail.ln()) } else { (1.0 - tail, (-tail).ln_1p()) };
    let hazard = (-0.5 * e * e - HALF_LN_2PI).exp() / survival;
    [logarithm, -hazard, hazard * (e - hazard)]
}
