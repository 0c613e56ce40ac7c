//! Student's distribution function. Its value is an incomplete beta function.
//!
//! Its derivatives come from the integral of the density, written in 1/ν. They then keep their digits as the distribution
//! approaches the normal, and at t = 0, where the beta function's argument has no slope.

use super::*;

const LEAST_FREEDOM: f64 = 1e-3;
const GREATEST_FREEDOM: f64 = 1e100;
const GREATEST_T: f64 = 1e30;
/// From here on the density's constant comes from its series in 1/ν.
const SERIES_FREEDOM: f64 = 30.0;

/// ln of Student's distribution function with `df` degrees of freedom.
pub fn log_stdtr<T: Real>(df: T, t: T) -> T {
    let df = df.to_f64();
    let t = t.to_f64();
    let has_freedom = (df >= LEAST_FREEDOM && df <= GREATEST_FREEDOM) || df == f64::INFINITY;
    let has_argument = t.abs() <= GREATEST_T || t.abs() == f64::INFINITY;
    assert!(has_freedom || df.is_nan(), "`log_stdtr`: df must be infinite, or from 1e-3 to 1e100");
    assert!(has_argument || t.is_nan(), "`log_stdtr`: t must be infinite, or from -1e30 to 1e30");
    T::of(if !has_freedom || !has_argument {
        (df + t) * f64::NAN
    } else if !t.is_finite() {
        if t < 0.0 { infinite_at_end(f64::NEG_INFINITY, t) } else { limit_at_infinity(0.0, t) }
    } else {
        // The greatest df gives the normal distribution to all its digits.
        let df = if df == f64::INFINITY { limit_at_infinity(GREATEST_FREEDOM, df) } else { df };
        ln_wanted_tail(ln_student_tail(df, if t < 0.0 { -t } else { t }), t < 0.0)
    })
}

/// ln of the mass above t ≥ 0.
fn ln_student_tail(df: f64, t: f64) -> f64 {
    let ln_density = ln_student_constant(df) - student_fall(df, t * t);
    let value = held(|| {
        let inverse = 1.0 / t.mul_add(t, df);
        let x = df * inverse;
        let y = t * t * inverse;
        let outside = BetaTail { a: 0.5 * df, b: 0.5, x, y, shortfall: 0.5 * (df * y - x) };
        let is_outside = suits_beta_fraction(outside);
        let factor = t / beta_fraction(if is_outside { outside } else { mirrored(outside) });
        let logarithm = ln(0.5 * if is_outside { factor } else { factor.mul_add(-exp(ln_density), 1.0) });
        if is_outside { ln_density + logarithm } else { logarithm }
    });
    if derivative_order() > 0 {
        steered(value, ln_density + for_derivatives(|| ln_student_factor(df, t)))
    } else {
        value
    }
}

/// ln of the density at 0.
fn ln_student_constant(df: f64) -> f64 {
    let w = 1.0 / df;
    let z = w * w;
    let high_terms = z.mul_add(z.mul_add(691.0 / 88.0, -31.0 / 36.0), 17.0 / 112.0);
    let series = w * z.mul_add(z.mul_add(z.mul_add(high_terms, -1.0 / 20.0), 1.0 / 24.0), -0.25);
    let direct = ln_poch(0.5 * df, 0.5) - 0.5 * ln(0.5 * df);
    (if df < SERIES_FREEDOM { direct } else { series }) - LN_SQRT_2PI
}

/// (ν + 1)/2·ln(1 + square/ν).
fn student_fall(df: f64, square: f64) -> f64 {
    let w = 1.0 / df;
    let ratio = square * w;
    let direct = 0.5 * (df + 1.0) * ln_1p(ratio);
    if derivative_order() == 0 {
        return direct;
    }
    let near_normal = 0.5 * (1.0 + w) * square * ln_1p_rel(ratio);
    steered(direct, if ratio < 1.0 { near_normal } else { direct })
}

/// ln of the mass above t over the density there. The points are √ν·sinh(u), with u rising by s from that of t. They move
/// with t, but not with ν.
fn ln_student_factor(df: f64, t: f64) -> f64 {
    let radius = t.mul_add(t, held(|| df)).sqrt();
    let sine = t / radius;
    let stretch = 1.0 / (1.0 + t * t / df);
    let exponent = |s: f64| {
        let growth = exp_m1(s);
        let half = 0.5 * growth / (1.0 + growth);
        let sinh = half * (2.0 + growth);
        let cosh_m1 = half * growth;
        let offset = radius * sine.mul_add(cosh_m1, sinh);
        ln_1p(sine.mul_add(sinh, cosh_m1)) - student_fall(df, offset * t.mul_add(2.0, offset) * stretch)
    };
    // In 2u the integrand is that of a symmetric beta distribution.
    let x = 0.5 * df / (radius * (radius + t));
    let symmetric = BetaTail { a: 0.5 * df, b: 0.5 * df, x, y: 1.0 - x, shortfall: 0.5 * df * sine };
    ln(radius) + ln_tail_integral(exponent, |s: f64| 0.5 * beta_width(symmetric, 2.0 * s), SETTLING_DISTANCE, df)
}
