//! The regularised incomplete beta function. The smaller tail is computed, as the lower one of the function or of its
//! mirror image: Iₓ(a, b) = 1 − I₁₋ₓ(b, a).

use super::*;
use rowjet_macros::derivative;

/// The lower tail of a beta distribution.
#[derive(Clone, Copy)]
pub(crate) struct BetaTail {
    pub a: f64,
    pub b: f64,
    pub x: f64,
    /// 1 − x.
    pub y: f64,
    /// a·y − b·x, which is 0 at the mean and positive below it.
    pub shortfall: f64,
}

/// ln Iₓ(a, b).
pub fn log_betainc<T: Real>(a: T, b: T, x: T) -> T {
    let a = a.to_f64();
    let b = b.to_f64();
    let x = x.to_f64();
    let has_shapes = is_shape(a) && is_shape(b);
    let has_argument = x == 0.0 || (x >= LEAST_ARGUMENT && x <= 1.0);
    assert!(has_shapes || a.is_nan() || b.is_nan(), "`log_betainc`: each shape must be from 1e-10 to 1e15");
    assert!(has_argument || x.is_nan(), "`log_betainc`: x must be 0, or from 1e-280 to 1");
    T::of(if !has_shapes || !has_argument {
        (a + b + x) * f64::NAN
    } else if x == 0.0 {
        infinite_at_end(f64::NEG_INFINITY, x)
    } else if x == 1.0 {
        at_end(0.0, x, vanishing_orders(b))
    } else {
        ln_beta_tail(a, b, x)
    })
}

fn ln_beta_tail(a: f64, b: f64, x: f64) -> f64 {
    let y = 1.0 - x;
    let shortfall = steered(held(|| beta_shortfall(a, b, x)), a * y - b * x);
    let lower = BetaTail { a, b, x, y, shortfall };
    let upper = mirrored(lower);

    let least_shape = at_most(a, b);
    let has_fraction = least_shape >= LEAST_FRACTION_SHAPE && least_shape <= GREATEST_FRACTION_SHAPE;
    let is_lower = if has_fraction {
        suits_beta_fraction(lower)
    } else if shortfall > 0.0 {
        !has_most_of_the_mass(lower)
    } else {
        has_most_of_the_mass(upper)
    };
    let tail = if is_lower { lower } else { upper };
    let mut ln_factor = held(|| if has_fraction { -ln(beta_fraction(tail)) } else { ln_beta_factor(tail) });
    if derivative_order() > 0 {
        ln_factor = steered(ln_factor, for_derivatives(|| ln_beta_factor(tail)));
    }
    ln_wanted_tail(ln_beta_edge(a, b, x) + ln_factor, is_lower)
}

pub(crate) fn mirrored(tail: BetaTail) -> BetaTail {
    BetaTail { a: tail.b, b: tail.a, x: tail.y, y: tail.x, shortfall: -tail.shortfall }
}

/// Whether x < (a + 1)/(a + b + 2), where the fraction converges sooner than its mirror image's.
pub(crate) fn suits_beta_fraction(tail: BetaTail) -> bool {
    tail.shortfall > tail.x - tail.y
}

/// Whether a tail that ends before the mean is still well over a half, as it can be if a is small.
fn has_most_of_the_mass(tail: BetaTail) -> bool {
    let BetaTail { a, b, x, y, .. } = tail;
    a < at_most(b, 1.0) && a * ln(x * (1.0 + b) / y) > -std::f64::consts::LN_2
}

/// a − (a + b)·x, to full accuracy.
fn beta_shortfall(a: f64, b: f64, x: f64) -> f64 {
    let (total, lost) = two_sum(a, b);
    lost.mul_add(-x, total.mul_add(-x, a))
}

/// ln(xᵃ·(1 − x)ᵇ/B(a, b)). Each first partial has one form that keeps its digits at the peak, and one to be
/// differentiated.
#[derivative(
    a = steered(held(|| beta_edge_slope(a, b, x, beta_shortfall(a, b, x))), ln(x) + polygamma_difference(a, b, 0)),
    b = steered(
        held(|| beta_edge_slope(b, a, 1.0 - x, -beta_shortfall(a, b, x))),
        ln_1p(-x) + polygamma_difference(b, a, 0)
    ),
    x = steered(held(|| beta_shortfall(a, b, x) / (x * (1.0 - x))), a / x - b / (1.0 - x))
)]
fn ln_beta_edge(a: f64, b: f64, x: f64) -> f64 {
    let total = a + b;
    let shortfall = beta_shortfall(a, b, x);
    let peak = ln_gamma_peak(a) + ln_gamma_peak(b) - ln_gamma_peak(total);
    peak - (fall_from_peak(total * x, a, -shortfall) + fall_from_peak(total * (1.0 - x), b, shortfall))
}

/// ln x − ψ(a) + ψ(a + b).
fn beta_edge_slope(a: f64, b: f64, x: f64, shortfall: f64) -> f64 {
    let (high, low) = ln_of_quotient((a + b) * x, a, -shortfall);
    high + (low + (ln_gamma_peak_slope(a) - ln_gamma_peak_slope(a + b)))
}

/// xᵃ·yᵇ/B(a, b) over the tail. It is the even part of the usual fraction, in which no large terms cancel (DiDonato and
/// Morris, 1992).
pub(crate) fn beta_fraction(tail: BetaTail) -> f64 {
    let BetaTail { a, b, x, y, shortfall } = tail;
    let start = shortfall + 1.0;
    let terms = |m: f64| {
        let before = a + (2.0 * m - 1.0);
        let after = before + 2.0;
        let inverse = 1.0 / (before * after);
        let ratio = x * after * inverse;
        let shared = m * (b - m) * ratio;
        let rest = (a + m) * m.mul_add(1.0 + y, start) * before;
        ((a + (m - 1.0)) * ((a + b) + (m - 1.0)) * ratio * shared, rest.mul_add(inverse, m + shared))
    };
    continued_fraction(a * start / (a + 1.0), terms)
}

/// ln of the tail over xᵃ·yᵇ/B(a, b), as an integral in which the log odds fall by s.
fn ln_beta_factor(tail: BetaTail) -> f64 {
    let BetaTail { a, b, x, y, shortfall } = tail;
    let exponent =
        |s: f64| -shortfall * s - (a + b) * ln_1p(y * exp_above_tangent(x * s) + x * exp_above_tangent(-y * s));
    let end = held(|| SETTLING_DISTANCE + at_least(ln(x / y), 0.0) + ln_1p(a + b));
    ln_tail_integral(exponent, |s: f64| beta_width(tail, s), end, a)
}

/// The width of a subinterval that starts where the log odds have fallen by s.
pub(crate) fn beta_width(tail: BetaTail, s: f64) -> f64 {
    let BetaTail { a, b, x, y, shortfall } = tail;
    let moved = x * exp(-s);
    let inverse = 1.0 / (y + moved);
    let variance = (moved * inverse) * (y * inverse);
    let slope = (shortfall - b * x * exp_m1(-s)) * inverse;
    at_most(smooth_width(slope, (a + b) * variance), width_near_bend((1.0 + a + b) * variance, moved > y))
}
