//! Logarithms of ratios of gamma functions, in which the large terms cancel before they are computed.
//!
//! Γ(x + 1) = x·Γ(x) moves the arguments up by `GAMMA_SHIFT`, to where Stirling's series holds. A difference of powers
//! of u = 1/x and v = 1/(x + d) is then u − v = d·u·v times a sum of terms of one sign.

use super::*;
use rowjet_macros::derivative;

/// ln Γ(x + d) − ln Γ(x), for x ≥ 0 and x + d ≥ 0.
#[derivative(x = polygamma_difference(x, d, 0), d = digamma(x + d))]
pub fn ln_poch(x: f64, d: f64) -> f64 {
    let low = if d < 0.0 { x + d } else { x };
    let step = d.abs();
    let (a, rest) = rising_rest(low, step);
    // A quarter of the sum cannot overflow, and has a small logarithm where the terms cancel.
    let rise = step.mul_add(ln(a.mul_add(0.25, 0.25 * step)) + LN_4_LESS_1, rest);
    if !(low >= 0.0 && step >= 0.0) {
        f64::NAN
    } else if d == 0.0 {
        0.0
    } else {
        times_sign(if low + step == f64::INFINITY && !rise.is_finite() { f64::INFINITY } else { rise }, d)
    }
}

/// ln B(a, b), for a, b ≥ 0.
#[derivative(a = -polygamma_difference(a, b, 0), b = -polygamma_difference(b, a, 0))]
pub fn ln_beta(a: f64, b: f64) -> f64 {
    // It is ln Γ(small) − ln_poch(large, small). Where Stirling's series holds for both, their logarithms merge.
    let (small, large) = if a < b { (a, b) } else { (b, a) };
    let (shifted, rest) = rising_rest(large, small);
    let merges = small >= STIRLING_FROM;
    let y = 1.0 / small;
    let ln_small = ln(small);
    let ln_sum = ln(if merges { shifted.mul_add(y, 1.0) } else { shifted.mul_add(0.25, 0.25 * small) });

    let core = ln_gamma_small(if small < 0.5 { small } else { small - 1.0 });
    let direct = if small < 0.5 { core - ln_small } else { core };
    let merged = ln_small.mul_add(-0.5, y.mul_add(stirling_tail(y * y), LN_SQRT_2PI));
    let (own, slope) = if merges { (merged, ln_sum) } else { (direct, ln_sum + LN_4_LESS_1) };
    if !(a >= 0.0 && b >= 0.0) {
        f64::NAN
    } else if small == 0.0 {
        f64::INFINITY
    } else if large == f64::INFINITY {
        f64::NEG_INFINITY
    } else {
        own - small.mul_add(slope, rest)
    }
}

const LN_4_LESS_1: f64 = 0.38629436111989063;

/// 2^460, which brings any ratio in `ln_shift_ratio` into range, and its logarithm.
const RATIO_SCALE: f64 = 2.977131414714806e138;
const LN_RATIO_SCALE: f64 = 460.0 * std::f64::consts::LN_2;

/// For x, d ≥ 0: the shifted argument a, and ln_poch(x, d) − d·(ln(a + d) − 1).
fn rising_rest(x: f64, d: f64) -> (f64, f64) {
    let is_shifted = x < GAMMA_SHIFT;
    let a = if is_shifted { x + GAMMA_SHIFT } else { x };
    let u = 1.0 / a;
    let v = 1.0 / (a + d);
    let ratio = d / a;
    // The first form holds where the ratio has underflowed too.
    let main = if ratio < 1e-17 { d * u.mul_add(-0.5, 1.0) } else { (a - 0.5) * ln_1p(ratio) };
    let stirling = (d * v * u).mul_add(-remainder_slope(u, v, 0), main);
    (a, if is_shifted { stirling - ln_shift_ratio(x, d) } else { stirling })
}

/// ln Π (x + d + k)/(x + k) for k from 0 to 3. Each product is p·(p + 2) for some p = x·(x + 3).
fn ln_shift_ratio(x: f64, d: f64) -> f64 {
    // Past this cap the result is lost beside d·ln d.
    let d = at_most(d, 1e30);
    let p = x.mul_add(3.0, x * x);
    // The headroom keeps the growth of p normal where d is not.
    let headroom = 1.0 / f64::EPSILON;
    let raised = d * headroom;
    let growth = raised.mul_add(3.0, raised * x.mul_add(2.0, d));
    let would_overflow = d > x * 1e170;
    let scaled = p * if would_overflow { headroom * RATIO_SCALE } else { headroom };
    let top = growth.mul_add(growth.mul_add(f64::EPSILON, p + p), growth + growth);
    let excess = top / scaled.mul_add(p, scaled + scaled);
    ln_1p(excess) + if would_overflow { LN_RATIO_SCALE } else { 0.0 }
}

/// Derivative n ≥ 1 of ψ, for x ≥ 0.
#[derivative(x = polygamma(x, n + 1))]
pub(crate) fn polygamma(x: f64, n: i32) -> f64 {
    let y = 1.0 / (x + GAMMA_SHIFT);
    let series = y.mul_add(remainder_series(y * y, y * y, n + 1).0, 0.5 * factorial(n));
    let mut sum = times_powers(y.mul_add(series, factorial(n - 1)), y, n);
    for k in 0..GAMMA_SHIFT as i32 {
        sum += times_powers(factorial(n), 1.0 / (x + k as f64), n + 1);
    }
    if n & 1 == 1 { sum } else { -sum }
}

/// ψ⁽ⁿ⁾(x + d) − ψ⁽ⁿ⁾(x), for x ≥ 0 and x + d ≥ 0.
#[derivative(x = polygamma_difference(x, d, n + 1), d = polygamma(x + d, n + 1))]
pub(crate) fn polygamma_difference(x: f64, d: f64, n: i32) -> f64 {
    let u = 1.0 / (x + GAMMA_SHIFT);
    let v = 1.0 / ((x + d) + GAMMA_SHIFT);
    let series = (0.5 * factorial(n)).mul_add(power_slope(u, v, n + 1), remainder_slope(u, v, n + 1));
    let mut sum = if n == 0 {
        reciprocal_gap(u, v, d).mul_add(series, times_sign(ln_1p(d.abs() * at_least(u, v)), d))
    } else {
        reciprocal_gap(u, v, d) * factorial(n - 1).mul_add(power_slope(u, v, n), series)
    };
    for k in 0..GAMMA_SHIFT as i32 {
        let u = 1.0 / (x + k as f64);
        let v = 1.0 / ((x + d) + k as f64);
        sum = (factorial(n) * reciprocal_gap(u, v, d)).mul_add(power_slope(u, v, n + 1), sum);
    }
    if n & 1 == 1 { -sum } else { sum }
}

/// u − v, for reciprocals of numbers that are `d` apart.
fn reciprocal_gap(u: f64, v: f64, d: f64) -> f64 {
    if d == f64::INFINITY { u } else { d * at_most(u, v) * at_least(u, v) }
}

/// (uⁿ − vⁿ)/(u − v), for n ≥ 1.
fn power_slope(u: f64, v: f64, n: i32) -> f64 {
    let mut slope: f64 = 1.0;
    for degree in 1..n {
        slope = slope.mul_add(u, times_powers(1.0, v, degree));
    }
    slope
}

/// (r(u) − r(v))/(u − v), where r(1/a) is the magnitude of derivative n of the remainder of Stirling's formula.
fn remainder_slope(u: f64, v: f64, n: i32) -> f64 {
    let (at_v, slope) = remainder_series(v * v, u * u, n);
    power_slope(u, v, n + 1).mul_add(at_v, times_powers((u + v) * slope, u, n + 1))
}

/// P(z) and (P(z) − P(other))/(z − other), for the polynomial with r(y) = yⁿ⁺¹·P(y²).
fn remainder_series(z: f64, other: f64, n: i32) -> (f64, f64) {
    let last = STIRLING_SERIES.len() - 1;
    let mut slope = remainder_coefficient(last, n);
    let mut value = slope.mul_add(z, remainder_coefficient(last - 1, n));
    for step in 2..last + 1 {
        slope = slope.mul_add(other, value);
        value = value.mul_add(z, remainder_coefficient(last - step, n));
    }
    (value, slope)
}

/// The magnitude that n derivatives give to the series' term in 1/a^(2k + 1).
fn remainder_coefficient(k: usize, n: i32) -> f64 {
    let mut coefficient = STIRLING_SERIES[k];
    for order in 0..n {
        coefficient *= (2 * k as i32 + 1 + order) as f64;
    }
    coefficient
}

/// factor·yⁿ for a constant n, one multiplication at a time.
pub(crate) fn times_powers(factor: f64, y: f64, n: i32) -> f64 {
    let mut product = factor;
    for _ in 0..n {
        product *= y;
    }
    product
}
