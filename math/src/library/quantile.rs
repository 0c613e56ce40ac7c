//! The inverses of Φ and of erf: one rational function around the median, and one of √(−2·ln p) in the tails.

use super::*;
use rowjet_macros::derivative;

/// The x for which Φ(x) = p.
#[derivative(p = ndtri_d1(p))]
pub fn ndtri(p: f64) -> f64 {
    let q = p - 0.5;
    let (is_central, magnitude) = quantile_parts(q, smaller_tail(p));
    if is_central { q * magnitude } else { times_sign(magnitude, q) }
}

/// The first derivative of [`ndtri`], 1/φ(x). Mills' ratio gives it without squaring x, which would magnify its error.
#[derivative(p = ndtri(p) * ndtri_d1(p) * ndtri_d1(p))]
pub fn ndtri_d1(p: f64) -> f64 {
    let (numerator, denominator) = mills_ratio(hazard_argument(ndtri(p)));
    numerator / (denominator * smaller_tail(p).abs())
}

/// The inverse of [`erf`].
#[derivative(x = erfinv_d1(x))]
pub fn erfinv(x: f64) -> f64 {
    let (is_central, magnitude) = quantile_parts(0.5 * x, x.abs().mul_add(-0.5, 0.5));
    let scaled = std::f64::consts::FRAC_1_SQRT_2 * magnitude;
    if is_central { x * (0.5 * scaled) } else { times_sign(scaled, x) }
}

/// The first derivative of [`erfinv`].
#[derivative(x = 2.0 * erfinv(x) * erfinv_d1(x) * erfinv_d1(x))]
pub fn erfinv_d1(x: f64) -> f64 {
    let (numerator, denominator) = mills_ratio(hazard_argument(std::f64::consts::SQRT_2 * erfinv(x)));
    std::f64::consts::FRAC_1_SQRT_2 * numerator / (denominator * (1.0 - x.abs()))
}

fn smaller_tail(p: f64) -> f64 {
    if p > 0.5 { 1.0 - p } else { p }
}

/// For the quantile x at ½ + q, where `tail` is ½ − |q|: whether q is central, and x/q if so and |x| if not.
fn quantile_parts(q: f64, tail: f64) -> (bool, f64) {
    let inside = q.mul_add(-q, QUANTILE_CENTRE_SQUARED);
    let is_central = inside >= 0.0;
    let r = (-2.0 * ln(tail)).sqrt();
    // The cap matters only where r is infinite.
    let outside = at_most(r - QUANTILE_TAIL_FROM, 40.0);
    let top = if is_central { quantile_centre_numerator(inside) } else { quantile_tail_numerator(outside) };
    let bottom = if is_central { quantile_centre_denominator(inside) } else { quantile_tail_denominator(outside) };
    let ratio = top / bottom;
    (is_central, if is_central { ratio } else { r - ratio })
}
