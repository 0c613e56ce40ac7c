//! ln |Γ| and its derivatives: a rational function for small arguments, an expansion at infinity for the rest, and the
//! reflection formula for negative ones.

use super::*;
use rowjet_macros::derivative;

/// ln |Γ(x)|.
#[derivative(x = digamma(x))]
pub fn ln_gamma(x: f64) -> f64 {
    // ln |Γ(x)| is ln Γ(1 + x) − ln |x| near zero, and −ln Γ(|x|) − ln |x·sin(πx)/π| to the left of that. Around the
    // zeros of the latter both terms are large, so each comes in two parts.
    let a = x.abs();
    let near_zero = a < 0.5;
    let reflected = x <= -0.5;
    let core = ln_gamma_small(if near_zero { x } else { a - 1.0 });
    let (large, large_low) = stirling(a);
    let (high, low) = if a < STIRLING_FROM { (core, 0.0) } else { (large, large_low) };

    let r = a - nearest_even(a);
    let divisor = if near_zero { a } else { a * r.abs() * sinc_pi(r * r) };
    let (ln_high, ln_low) = ln_in_two(divisor);
    let sign: f64 = if reflected { -1.0 } else { 1.0 };
    let left = sign.mul_add(high, -ln_high) + sign.mul_add(low, -ln_low);

    if a == f64::INFINITY || (x <= 0.0 && r == 0.0) {
        f64::INFINITY
    } else if x < 0.5 {
        left
    } else {
        high + low
    }
}

/// ψ(x), the derivative of ln |Γ(x)|.
#[derivative(x = digamma_d1(x))]
pub fn digamma(x: f64) -> f64 {
    let a = if x < 0.0 { 1.0 - x } else { x };
    let inverse = 1.0 / a;
    let small = ((a - DIGAMMA_ROOT_HI) - DIGAMMA_ROOT_LO) * digamma_numerator(a) / (a * digamma_denominator(a));
    let z = inverse * inverse;
    let (ln_high, ln_low) = ln_in_two(a);
    let large_low = ln_low - z.mul_add(digamma_tail(z), 0.5 * inverse);
    let (high, low) = if a < STIRLING_FROM { (small, 0.0) } else { (ln_high, large_low) };

    // ψ(x) = ψ(1 − x) − π·cot(πx). Around its zeros both terms are large, so each comes in two parts.
    let r = x + nearest_even(x.abs());
    let pole = 1.0 / r;
    let pole_low = if pole.is_finite() { pole * pole.mul_add(-r, 1.0) } else { 0.0 };
    let left = (high - pole) + r.mul_add(cot_pi_tail(r * r), low - pole_low);

    if x < 0.0 {
        if r == 0.0 { f64::NAN } else { left }
    } else if x == f64::INFINITY {
        x
    } else {
        high + low
    }
}

/// ψ′(x), the derivative of [`digamma`].
#[inline(always)]
pub fn trigamma(x: f64) -> f64 {
    digamma_d1(x)
}

/// The first derivative of [`digamma`].
#[derivative(x = digamma_d2(x))]
pub fn digamma_d1(x: f64) -> f64 {
    let (near, next, y, s) = polygamma_variables(x);
    let right = near.mul_add(near, next.mul_add(next, digamma_d1_tail(s) * y));
    let r = x + nearest_even(x.abs());
    let sine_over_pi = r * sinc_pi(r * r);
    if x < 0.0 { 1.0 / (sine_over_pi * sine_over_pi) - right } else { right }
}

/// The second derivative of [`digamma`].
#[derivative(x = digamma_d3(x))]
pub fn digamma_d2(x: f64) -> f64 {
    let (near, next, y, s) = polygamma_variables(x);
    let right = -2.0 * (near * near).mul_add(near, next * next * next) - digamma_d2_tail(s) * y * y;
    let (cot, slope) = cot_pi(x);
    if x < 0.0 { off_the_poles(x, right - 2.0 * cot * slope) } else { right }
}

/// The third derivative of [`digamma`].
#[derivative(x = digamma_d4(x))]
pub fn digamma_d3(x: f64) -> f64 {
    let (near, next, y, s) = polygamma_variables(x);
    let near2 = near * near;
    let next2 = next * next;
    let right = 6.0 * near2.mul_add(near2, next2 * next2) + digamma_d3_tail(s) * y * (y * y);
    let (cot, slope) = cot_pi(x);
    if x < 0.0 { 2.0 * slope * (2.0 * cot).mul_add(cot, slope) - right } else { right }
}

/// The fourth derivative of [`digamma`].
#[derivative(x = digamma_d5(x))]
pub fn digamma_d4(x: f64) -> f64 {
    let (near, next, y, s) = polygamma_variables(x);
    let near2 = near * near;
    let next2 = next * next;
    let right = -24.0 * (near2 * near2).mul_add(near, next2 * next2 * next) - digamma_d4_tail(s) * (y * y) * (y * y);
    let (cot, slope) = cot_pi(x);
    if x < 0.0 { off_the_poles(x, right - 8.0 * cot * slope * cot.mul_add(cot, 2.0 * slope)) } else { right }
}

/// The fifth derivative of [`digamma`].
#[derivative(x = digamma_d6(x))]
pub fn digamma_d5(x: f64) -> f64 {
    let right = polygamma(if x < 0.0 { 1.0 - x } else { x }, 5);
    let (cot, slope) = cot_pi(x);
    let square = cot * cot;
    let reflection = 8.0 * slope * (2.0 * square).mul_add(square, slope * square.mul_add(11.0, 2.0 * slope));
    if x < 0.0 { reflection - right } else { right }
}

/// The sixth derivative of [`digamma`].
pub fn digamma_d6(x: f64) -> f64 {
    let right = polygamma(if x < 0.0 { 1.0 - x } else { x }, 6);
    let (cot, slope) = cot_pi(x);
    let square = cot * cot;
    let reflection = 16.0 * cot * slope * (2.0 * square).mul_add(square, slope * square.mul_add(26.0, 17.0 * slope));
    if x < 0.0 { off_the_poles(x, right - reflection) } else { right }
}

/// ln Γ(1 + u) for u in [−½, 2].
pub(crate) fn ln_gamma_small(u: f64) -> f64 {
    // Adding zero makes the result at u = 0 positive.
    (u * (u - 1.0)).mul_add(ln_gamma_numerator(u + 0.5) / ln_gamma_denominator(u + 0.5), 0.0)
}

/// ln Γ(a) in two parts, for finite a ≥ `STIRLING_FROM`: (a − ½)·(ln a − 1) + ln √(2π) − ½, and a series in 1/a.
fn stirling(a: f64) -> (f64, f64) {
    let (ln_high, ln_low) = ln_in_two(a);
    let (ln_high, lost) = ordered_sum(ln_high - 1.0, ln_low);
    let (high, low) = two_product(a - 0.5, ln_high);
    let y = 1.0 / a;
    let rest = y.mul_add(stirling_tail(y * y), STIRLING_CONSTANT);
    (high, if high < f64::INFINITY { (a - 0.5).mul_add(lost, low) + rest } else { 0.0 })
}

/// ln x for finite x > 0, in two parts whose sum has an absolute error far below an ulp of 1. The second is below 0.1.
fn ln_in_two(x: f64) -> (f64, f64) {
    let (k, m) = ln_reduce(x);
    let (high, low) = ordered_sum(k * LN_2_HI, m - 1.0);
    (high, low + ln_1p_rest(m - 1.0, k * LN_2_LO))
}

/// For a = x, or 1 − x if x is negative: the two nearest poles' 1/a and 1/(a + 1), and the variables of the rest.
fn polygamma_variables(x: f64) -> (f64, f64, f64, f64) {
    let a = if x < 0.0 { 1.0 - x } else { x };
    let (y, s) = tail_variables(a, ZETA_CENTRE);
    (1.0 / a, 1.0 / (a + 1.0), y, s)
}

/// π·cot(πx) for x < 0, accurate around its zeros too, and minus its derivative.
fn cot_pi(x: f64) -> (f64, f64) {
    let r = x + nearest_even(x.abs());
    let cot = (0.5 - r) * (0.5 + r) * cot_pi_factor(r * r) / r;
    (cot, cot.mul_add(cot, std::f64::consts::PI * std::f64::consts::PI))
}

/// NaN at a whole number, where a pole of odd order has no limit.
fn off_the_poles(x: f64, value: f64) -> f64 {
    if nearest_even(x.abs()) == x.abs() { f64::NAN } else { value }
}
