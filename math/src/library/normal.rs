//! The normal distribution function Φ and its logarithm.
//!
//! Everything follows from the density φ and the hazard h(t) = φ(t)/Φ(−t) at t = |x|. One rational function gives the
//! excess h(t) − t, which the second derivative of ln Φ needs and which a subtraction would lose.

use super::*;
use rowjet_macros::derivative;

/// ln Φ(x).
#[derivative(x = log_ndtr_d1(x))]
pub fn log_ndtr(x: f64) -> f64 {
    let (base, offset) = log_ndtr_argument(x);
    let (k, f) = ln_reduce_sum(base, offset);
    let logarithm = k.mul_add(std::f64::consts::LN_2, ln_1p_rest(f, f));
    if x > 0.0 { logarithm } else { (-0.5 * x).mul_add(x, -LN_SQRT_2PI) - logarithm }
}

/// The first derivative of [`log_ndtr`], φ(x)/Φ(x).
#[derivative(x = log_ndtr_d2(x))]
pub fn log_ndtr_d1(x: f64) -> f64 {
    if x > 0.0 { log_ndtr_right_slope(x) } else { log_ndtr_argument(x).1 - x }
}

/// The second derivative of [`log_ndtr`].
#[derivative(x = log_ndtr_d3(x))]
pub fn log_ndtr_d2(x: f64) -> f64 {
    // It is −d1·(x + d1). On either side the two factors are some v and |x| + v.
    let v = if x > 0.0 { log_ndtr_right_slope(x) } else { log_ndtr_argument(x).1 };
    v * (-hazard_argument(x) - v)
}

/// The third derivative of [`log_ndtr`].
#[derivative(x = log_ndtr_d4(x))]
pub fn log_ndtr_d3(x: f64) -> f64 {
    let (y, s) = tail_variables(x.abs(), TAIL_CENTRE);
    let slope = log_ndtr_right_slope(x);
    let e = hazard_argument(x) + slope;
    if x > 0.0 { times_right_slope(e.mul_add(e + slope, -1.0), x) } else { log_ndtr_d3_tail(s) * y * (y * y) }
}

/// The fourth derivative of [`log_ndtr`].
#[derivative(x = -((x + 2.0 * log_ndtr_d1(x)) * log_ndtr_d4(x) + (3.0 + 6.0 * log_ndtr_d2(x)) * log_ndtr_d3(x)))]
pub fn log_ndtr_d4(x: f64) -> f64 {
    let (y, s) = tail_variables(x.abs(), TAIL_CENTRE);
    let slope = log_ndtr_right_slope(x);
    let e = hazard_argument(x) + slope;
    let factor = e.mul_add(3.0 - e.mul_add(slope.mul_add(4.0, e), slope * slope), slope);
    if x > 0.0 { times_right_slope(factor, x) } else { log_ndtr_d4_tail(s) * (y * y) * (y * y) }
}

/// Φ(x), the standard normal distribution function.
#[derivative(x = ndtr_d1(x))]
pub fn ndtr(x: f64) -> f64 {
    let (numerator, denominator) = mills_ratio(hazard_argument(x));
    let tail = times_density(numerator / denominator, x);
    if x >= 0.0 { if x == 0.0 { 0.5 } else { 1.0 - tail } } else { tail }
}

/// The first derivative of [`ndtr`], the density φ(x).
#[derivative(x = ndtr_d2(x))]
pub fn ndtr_d1(x: f64) -> f64 {
    density(x)
}

/// The second derivative of [`ndtr`].
#[derivative(x = ndtr_d3(x))]
pub fn ndtr_d2(x: f64) -> f64 {
    times_density(-clamp(x, -DENSITY_LIMIT, DENSITY_LIMIT), x)
}

/// The third derivative of [`ndtr`].
#[derivative(x = ndtr_d4(x))]
pub fn ndtr_d3(x: f64) -> f64 {
    let t = clamp(x, -DENSITY_LIMIT, DENSITY_LIMIT);
    times_density(t.mul_add(t, -1.0), x)
}

/// The fourth derivative of [`ndtr`].
#[derivative(x = -(clamp(x, -DENSITY_LIMIT, DENSITY_LIMIT) * ndtr_d4(x) + 3.0 * ndtr_d3(x)))]
pub fn ndtr_d4(x: f64) -> f64 {
    let t = clamp(x, -DENSITY_LIMIT, DENSITY_LIMIT);
    times_density(t * t.mul_add(-t, 3.0), x)
}

/// Here φ is zero even after multiplication by any factor that this file gives it.
const DENSITY_LIMIT: f64 = 40.0;

/// Two numbers whose sum goes into the logarithm: 1 and −Φ(−x) for x > 0, and otherwise |x| and the hazard's excess.
/// Choosing the operands first lets the two sides share one division.
fn log_ndtr_argument(x: f64) -> (f64, f64) {
    let t = hazard_argument(x);
    let (numerator, denominator) = mills_ratio(t);
    let top = if x > 0.0 { -density(x) * numerator } else { excess_numerator(t) };
    let bottom = if x > 0.0 { denominator } else { numerator };
    (if x > 0.0 { 1.0 } else { t }, top / bottom)
}

/// φ(x)/Φ(x) for x > 0.
fn log_ndtr_right_slope(x: f64) -> f64 {
    let (base, offset) = log_ndtr_argument(x);
    density(x) / (base + offset)
}

/// factor·φ(x)/Φ(x) for x > 0, accurate where φ alone is subnormal.
fn times_right_slope(factor: f64, x: f64) -> f64 {
    let (base, offset) = log_ndtr_argument(x);
    times_density(factor / (base + offset), x)
}

/// |x|, capped at 2^64: there the excess is exactly 1/t, and its polynomials have yet to overflow.
pub(crate) fn hazard_argument(x: f64) -> f64 {
    at_most(x.abs(), 18446744073709551616.0)
}

/// The numerator and denominator of Φ(−t)/φ(t) = 1/h(t).
pub(crate) fn mills_ratio(t: f64) -> (f64, f64) {
    let denominator = excess_denominator(t);
    (denominator, t.mul_add(denominator, excess_numerator(t)))
}

/// y = 1/(t + c), which carries the decay of a tail, and s = (t − c)/(t + c) in [−1, 1], in which the rest is smooth.
pub(crate) fn tail_variables(t: f64, centre: f64) -> (f64, f64) {
    let y = 1.0 / (t + centre);
    (y, y.mul_add(-2.0 * centre, 1.0))
}

fn density(x: f64) -> f64 {
    let t = at_most(x.abs(), DENSITY_LIMIT);
    let (kernel, scale) = gaussian(t, t);
    kernel * scale
}

pub(crate) fn times_density(factor: f64, x: f64) -> f64 {
    let t = at_most(x.abs(), DENSITY_LIMIT);
    times_gaussian(factor, t, t)
}

/// factor·exp(−a·b/2)/√(2π). The headroom keeps the exponential normal for as long as the product is.
pub(crate) fn times_gaussian(factor: f64, a: f64, b: f64) -> f64 {
    let headroom = 4294967296.0;
    let (kernel, scale) = gaussian(a, b);
    factor * (kernel * (scale * headroom)) * (1.0 / headroom)
}

/// exp(−a·b/2)/√(2π) for a·b in [0, 1690], as two normal factors.
/// a·b is never rounded on its own: its error would be multiplied by a·b/2.
fn gaussian(a: f64, b: f64) -> (f64, f64) {
    let rounder = ROUNDER + 1023.0 + GAUSSIAN_SHIFT;
    let rounded = (a * b).mul_add(-0.5 * LOG2_E_HI, rounder);
    let k = rounded - rounder;
    let r = k.mul_add(2.0 * LN_2_LO, a.mul_add(b, k * (2.0 * LN_2_HI)));
    (gaussian_kernel(r), power_of_two(rounded))
}
