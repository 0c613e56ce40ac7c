//! What the tails of distributions are computed with: a continued fraction and a quadrature.
//!
//! A tail is the density at its edge times a factor of moderate size. A continued fraction gives that factor quickly at
//! ordinary shapes, but only its value: at a whole shape it ends before its derivatives do. The quadrature gives the value
//! at other shapes, and all derivatives. Its points are held, so each derivative is an integral like the value's.

use super::*;
use rowjet_macros::derivative;

/// The range of a shape.
const LEAST_SHAPE: f64 = 1e-10;
pub(crate) const GREATEST_SHAPE: f64 = 1e15;
/// The range of an argument that is neither 0 nor infinite. Its ratio to a shape is a normal number.
pub(crate) const LEAST_ARGUMENT: f64 = 1e-280;
pub(crate) const GREATEST_ARGUMENT: f64 = 1e280;

/// Below this shape a fraction may give the larger tail, and the smaller would be lost in the subtraction.
pub(crate) const LEAST_FRACTION_SHAPE: f64 = 0.1;
/// Above this one a fraction is slower than the quadrature.
pub(crate) const GREATEST_FRACTION_SHAPE: f64 = 2000.0;
const FRACTION_TOLERANCE: f64 = 1e-16;
const EXPONENT_BITS: u64 = 0x7ff0_0000_0000_0000;
/// Taking the bits of a power of two from these leaves those of its reciprocal.
const RECIPROCAL_BITS: u64 = 0x7fe0_0000_0000_0000;

/// Gauss's rule is accurate over this many lengths of an exponential decay, or this many deviations of a normal density.
const DECAYS_PER_SUBINTERVAL: f64 = 16.0;
const DEVIATIONS_PER_SUBINTERVAL: f64 = 4.5;
/// An integrand that has fallen to this adds nothing more, to any derivative.
pub(crate) const FADED: f64 = 1e-18;
/// After this distance e⁻ˢ is lost beside 1.
pub(crate) const SETTLING_DISTANCE: f64 = 37.0;

pub(crate) fn is_shape(shape: f64) -> bool {
    shape >= LEAST_SHAPE && shape <= GREATEST_SHAPE
}

/// How many derivatives tend to 0 at an end that is neared as the distance to this power.
pub(crate) fn vanishing_orders(power: f64) -> i32 {
    (power > 1.0) as i32 + (power > 2.0) as i32 + (power > 3.0) as i32 + (power > 4.0) as i32
}

/// `value`, which a function has where x is at an end of its range. So many of its derivatives by x tend to 0, and the rest are
/// NaN. Data that holds x at the end makes them all exact zeros.
#[derivative(value = 0.0, x = at_end(if vanishing > 0 { limiting_zero() } else { f64::NAN }, x, vanishing - 1))]
#[allow(clippy::only_used_in_recursion)]
pub(crate) fn at_end(value: f64, x: f64, vanishing: i32) -> f64 {
    value
}

/// The same for an infinite value.
pub(crate) fn infinite_at_end(value: f64, x: f64) -> f64 {
    at_end(value, x, 0)
}

/// The same for a limit at an infinite x.
pub(crate) fn limit_at_infinity(value: f64, x: f64) -> f64 {
    at_end(value, x, vanishing_orders(f64::INFINITY))
}

/// first + a₁/(b₁ + a₂/(b₂ + …)), where `terms(m)` is (aₘ, bₘ).
pub(crate) fn continued_fraction(first: f64, terms: impl Fn(f64) -> (f64, f64)) -> f64 {
    let mut numerator = first;
    let mut denominator = 1.0;
    let mut last_numerator = 1.0;
    let mut last_denominator = 0.0;
    // The difference of the last two convergents, times both their denominators.
    let mut determinant = 1.0;
    let mut m = 1.0;
    loop {
        let (a, b) = terms(m);
        let next_numerator = b.mul_add(numerator, a * last_numerator);
        let next_denominator = b.mul_add(denominator, a * last_denominator);
        let scale = f64::from_bits(RECIPROCAL_BITS.wrapping_sub(next_denominator.to_bits() & EXPONENT_BITS));
        last_numerator = numerator * scale;
        last_denominator = denominator * scale;
        numerator = next_numerator * scale;
        denominator = next_denominator * scale;
        determinant *= a * scale * scale;
        m += 1.0;
        if !(determinant.abs() > FRACTION_TOLERANCE * (numerator * last_denominator).abs()) {
            return numerator / denominator;
        }
    }
}

/// ln ∫ exp(exponent(s)) ds over s > 0, for a concave exponent that starts at 0 and never rises far.
///
/// `width(s)` is that of a subinterval which starts at s. From `end` on, the exponent is a line that falls at `rate`.
pub(crate) fn ln_tail_integral(exponent: impl Fn(f64) -> f64, width: impl Fn(f64) -> f64, end: f64, rate: f64) -> f64 {
    let mut from = 0.0;
    // The sum is kept in units of the first width, since its derivatives divide by its powers.
    let mut unit = 0.0;
    let mut total = 0.0;
    loop {
        let to = held(|| at_most(from + width(from), end));
        if from == 0.0 {
            unit = to;
        }
        let mut sum = 0.0;
        let mut height = 0.0;
        for point in 0..opaque(GAUSS_POINTS) {
            let [position, weight] = GAUSS_RULE[point];
            height = exp(exponent((to - from).mul_add(position, from)));
            sum = weight.mul_add(height, sum);
        }
        total += if from < end { sum * ((to - from) / unit) } else { height / (rate * unit) };
        if !(height > FADED && to > from) {
            return ln(total) + ln(unit);
        }
        from = to;
    }
}

/// The width of a subinterval that starts where the exponent has this slope and curvature.
pub(crate) fn smooth_width(slope: f64, curvature: f64) -> f64 {
    1.0 / (slope.abs() * (1.0 / DECAYS_PER_SUBINTERVAL) + curvature.sqrt() * (1.0 / DEVIATIONS_PER_SUBINTERVAL))
}

/// The greatest width where a term of the exponent has this `size`, and grows as eˢ or fades as e⁻ˢ. The integrand bends
/// where that term is near 1, so subintervals lengthen with their distance from there.
pub(crate) fn width_near_bend(size: f64, is_growing: bool) -> f64 {
    let distance = at_least(-ln(size), 0.0);
    if is_growing { distance.mul_add(0.5, 1.4) } else { distance.mul_add(1.5, 2.0) }
}

/// eᶻ − 1 − z.
#[derivative(z = exp_m1(z))]
pub(crate) fn exp_above_tangent(z: f64) -> f64 {
    if z.abs() < 0.34 { z * z * exp_m1_tail(z) } else { exp(z) - 1.0 - z }
}

/// ln(x/a) in two parts. `excess` is x − a, which may have digits that x has lost.
pub(crate) fn ln_of_quotient(x: f64, a: f64, excess: f64) -> (f64, f64) {
    let quotient = x / a;
    let (k, m) = ln_reduce_normal(quotient, 0.0);
    let remainder = if quotient > 0.5 && quotient < 2.0 { a.mul_add(1.0 - quotient, excess) } else { 0.0 };
    (k.mul_add(LN_2_HI, m - 1.0), ln_1p_rest(m - 1.0, k.mul_add(LN_2_LO, remainder / x)))
}

/// x − a − a·ln(x/a): how far ln(xᵃ·e⁻ˣ) is below its peak. `excess` is x − a.
pub(crate) fn fall_from_peak(x: f64, a: f64, excess: f64) -> f64 {
    let (high, low) = ln_of_quotient(x, a, excess);
    a.mul_add(-low, a.mul_add(-high, excess))
}

/// ln(aᵃ·e⁻ᵃ/Γ(a)): the peak of the density of the logarithm of a gamma variable.
pub(crate) fn ln_gamma_peak(a: f64) -> f64 {
    let ln_a = ln(a);
    let y = 1.0 / a;
    let large = y.mul_add(-stirling_tail(y * y), ln_a.mul_add(0.5, -LN_SQRT_2PI));
    // Γ(a) is Γ(1 + a)/a, and the rational function covers 1 + a up to 3.
    let is_shifted = a < 1.0;
    let small = (if is_shifted { a + 1.0 } else { a }).mul_add(ln_a, -a);
    if a < STIRLING_FROM { small - ln_gamma_small(if is_shifted { a } else { a - 1.0 }) } else { large }
}

/// The derivative of [`ln_gamma_peak`], ln a − ψ(a).
pub(crate) fn ln_gamma_peak_slope(a: f64) -> f64 {
    let y = 1.0 / a;
    if a < STIRLING_FROM { ln(a) - digamma(a) } else { (y * y).mul_add(digamma_tail(y * y), 0.5 * y) }
}

/// ln of a tail, from that of the tail which was computed.
pub(crate) fn ln_wanted_tail(ln_computed: f64, is_wanted: bool) -> f64 {
    if is_wanted { ln_computed } else { log1m_exp(ln_computed) }
}
