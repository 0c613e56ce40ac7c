//! The logarithm of the normal probability of an interval.
//!
//! The interval is first reflected, if need be, so that its midpoint is not negative. With Q(x) = Φ(−x), its probability
//! is then D = Q(near) − Q(far). The derivatives follow from the hazard and from the odds Q(far)/D, and never subtract
//! one bound's large hazard from anything.

use super::*;
use rowjet_macros::derivative;

/// ln(Φ(hi) − Φ(lo)), for lo ≤ hi.
#[derivative(lo = interval_slopes(lo, hi).0, hi = interval_slopes(lo, hi).1)]
pub fn log_ndtr_diff(lo: f64, hi: f64) -> f64 {
    let (near, far) = if lo + hi < 0.0 { (-hi, -lo) } else { (lo, hi) };
    let interval = interval_masses(near, far);
    let logarithm =
        ln_either(if interval.is_central { -interval.outside } else { interval.inside }, interval.is_central);
    let ln_density = (-0.5 * interval.reference).mul_add(interval.reference, -LN_SQRT_2PI);
    if lo < hi {
        if interval.is_central { logarithm } else { ln_density + logarithm }
    } else if lo == hi {
        f64::NEG_INFINITY
    } else {
        f64::NAN
    }
}

/// An interval is narrow up to this half width, if its product with the midpoint is at most 1.
const NARROW_HALF_WIDTH: f64 = 0.75;
const NARROW_TERMS: i32 = 13;

const INVERSE_SQRT_2PI: f64 = 0.3989422804014327;

/// The probabilities in and around an interval. Unless it is central, they are in units of the density at `reference`.
struct IntervalMasses {
    /// Whether it holds 0 and is not narrow.
    is_central: bool,
    reference: f64,
    /// D.
    inside: f64,
    /// Q(far).
    beyond: f64,
    /// 1 − D, for a central interval.
    outside: f64,
}

fn interval_masses(near: f64, far: f64) -> IntervalMasses {
    let width = far - near;
    let half = 0.5 * width;
    let middle = near + half;
    let is_narrow = half <= NARROW_HALF_WIDTH && half * middle <= 1.0;
    let is_central = near < 0.0 && !is_narrow;
    let start = at_least(near, 0.0);

    // far² − reference², in two parts where it can be large.
    let (difference, difference_low) = ordered_sum(far, -start);
    let (sum, sum_low) = ordered_sum(far, start);
    let (product, product_low) = two_product(difference, sum);
    let product_low = difference.mul_add(sum_low, sum.mul_add(difference_low, product_low));
    let (fall, fall_low) = if is_narrow { (half * (middle + far), 0.0) } else { (product, product_low) };

    let (far_numerator, far_denominator) = mills_ratio(hazard_argument(far));
    let unit: f64 = if is_central { INVERSE_SQRT_2PI } else { 1.0 };
    let beyond = times_exp(unit * far_numerator / far_denominator, -0.5 * fall, -0.5 * fall_low);
    let (near_numerator, near_denominator) = mills_ratio(hazard_argument(near));
    let near_ratio = near_numerator / near_denominator;
    let outside = times_density(near_ratio, near) + beyond;
    let inside = if is_narrow {
        width.mul_add(narrow_excess(half * middle, half * half), width)
    } else if is_central {
        1.0 - outside
    } else {
        near_ratio - beyond
    };
    IntervalMasses { is_central, reference: if is_narrow { middle } else { start }, inside, beyond, outside }
}

/// The mean of φ over m ± h, relative to φ(m), less 1. It is Σ Heₙ(m)·hⁿ/(n + 1)! over even n ≥ 2, with Hermite's Heₙ.
fn narrow_excess(m_times_h: f64, h_squared: f64) -> f64 {
    let square = m_times_h * m_times_h;
    let mut previous = 1.0;
    let mut hermite = square - h_squared;
    let first = hermite;
    let mut rest = 0.0;
    for term in 1..NARROW_TERMS {
        let n = 2.0 * term as f64;
        let lower = (-n * (n - 1.0)) * (h_squared * h_squared) * previous;
        previous = hermite;
        hermite = h_squared.mul_add(-(2.0 * n + 1.0), square).mul_add(hermite, lower);
        rest = hermite.mul_add(1.0 / factorial(2 * term + 3), rest);
    }
    first.mul_add(1.0 / 6.0, rest)
}

/// The partials in lo and hi. A bound too far out to matter, as an infinite one is, has an exact zero.
fn interval_slopes(lo: f64, hi: f64) -> (f64, f64) {
    let is_reflected = lo + hi < 0.0;
    let (near, far) = if is_reflected { (-hi, -lo) } else { (lo, hi) };
    let odds = odds_beyond(near, far);
    let is_open = odds == 0.0;
    let total = if is_open { 1.0 } else { 1.0 + odds };
    let in_near = if near == f64::NEG_INFINITY { 0.0 } else { -log_ndtr_d1(-near) * total };
    let in_far = if is_open { 0.0 } else { log_ndtr_d1(-far) * odds };
    if is_reflected { (-in_far, -in_near) } else { (in_near, in_far) }
}

/// Q(far)/D.
#[derivative(
    near = odds_beyond(near, far) * ((1.0 + odds_beyond(near, far)) * log_ndtr_d1(-near)),
    far = -odds_beyond(near, far) * ((1.0 + odds_beyond(near, far)) * log_ndtr_d1(-far))
)]
fn odds_beyond(near: f64, far: f64) -> f64 {
    let interval = interval_masses(near, far);
    interval.beyond / interval.inside
}
