//! The regularised incomplete gamma functions. The smaller tail is computed, and the other is its complement.

use super::*;
use rowjet_macros::derivative;

/// A continued fraction sees no larger x. It would overflow, and the difference is lost beside x itself.
const GREATEST_IN_FRACTION: f64 = 1e100;

/// ln P(a, x).
pub fn log_gammainc<T: Real>(a: T, x: T) -> T {
    let a = a.to_f64();
    let x = x.to_f64();
    assert!(is_shape(a) || a.is_nan(), "`log_gammainc`: the shape must be from 1e-10 to 1e15");
    assert!(is_gamma_argument(x) || x.is_nan(), "`log_gammainc`: x must be 0, infinite, or from 1e-280 to 1e280");
    T::of(ln_gamma_tail(a, x, true))
}

/// ln Q(a, x).
pub fn log_gammaincc<T: Real>(a: T, x: T) -> T {
    let a = a.to_f64();
    let x = x.to_f64();
    assert!(is_shape(a) || a.is_nan(), "`log_gammaincc`: the shape must be from 1e-10 to 1e15");
    assert!(is_gamma_argument(x) || x.is_nan(), "`log_gammaincc`: x must be 0, infinite, or from 1e-280 to 1e280");
    T::of(ln_gamma_tail(a, x, false))
}

fn is_gamma_argument(x: f64) -> bool {
    x == 0.0 || x == f64::INFINITY || (x >= LEAST_ARGUMENT && x <= GREATEST_ARGUMENT)
}

fn ln_gamma_tail(a: f64, x: f64, wants_lower: bool) -> f64 {
    if !is_shape(a) || !is_gamma_argument(x) {
        return (a + x) * f64::NAN;
    }
    if x == 0.0 || x == f64::INFINITY {
        return if (x == 0.0) == wants_lower {
            infinite_at_end(f64::NEG_INFINITY, x)
        } else if wants_lower {
            limit_at_infinity(0.0, x)
        } else {
            at_end(0.0, x, vanishing_orders(a))
        };
    }

    // The upper fraction is slow at small x, so the lower one goes on a little past the median.
    let split = at_least(a, at_most(a.mul_add(2.0, 1.0), 3.5));
    let has_fraction = a <= GREATEST_FRACTION_SHAPE && (a >= LEAST_FRACTION_SHAPE || x >= split);
    let is_lower = if has_fraction { x < split } else { x < a && (a > 1.0 || a * ln(x) < -std::f64::consts::LN_2) };
    let mut ln_factor =
        held(|| if has_fraction { -ln(gamma_fraction(a, x, is_lower)) } else { ln_gamma_factor(a, x, is_lower) });
    if derivative_order() > 0 {
        ln_factor = steered(ln_factor, for_derivatives(|| ln_gamma_factor(a, x, is_lower)));
    }
    ln_wanted_tail(ln_gamma_edge(a, x) + ln_factor, is_lower == wants_lower)
}

/// ln(xᵃ·e⁻ˣ/Γ(a)). Each first partial has one form that keeps its digits at the peak, and one to be differentiated.
#[derivative(a = steered(held(|| gamma_edge_slope(a, x)), ln(x) - digamma(a)), x = steered((a - x) / x, a / x))]
fn ln_gamma_edge(a: f64, x: f64) -> f64 {
    ln_gamma_peak(a) - fall_from_peak(x, a, x - a)
}

/// ln x − ψ(a).
fn gamma_edge_slope(a: f64, x: f64) -> f64 {
    let (high, low) = ln_of_quotient(x, a, x - a);
    high + (low + ln_gamma_peak_slope(a))
}

/// xᵃ·e⁻ˣ/Γ(a) over a tail. The upper fraction is Legendre's, and the lower is the limit of [`beta_fraction`].
fn gamma_fraction(a: f64, x: f64, is_lower: bool) -> f64 {
    let x = at_most(x, GREATEST_IN_FRACTION);
    let lower_start = (a - x) + 1.0;
    let upper_start = (x - a) + 1.0;
    let terms = |m: f64| {
        let before = a + (2.0 * m - 1.0);
        let after = before + 2.0;
        let inverse = 1.0 / (before * after);
        let ratio = x * after * inverse;
        if is_lower {
            let rest = (a + m) * m.mul_add(2.0, lower_start) * before;
            (m * (a + (m - 1.0)) * (ratio * ratio), rest.mul_add(inverse, m.mul_add(ratio, m)))
        } else {
            (m * (a - m), m.mul_add(2.0, upper_start))
        }
    };
    continued_fraction(if is_lower { a * lower_start / (a + 1.0) } else { upper_start }, terms)
}

/// ln of a tail over xᵃ·e⁻ˣ/Γ(a), as an integral along x·e⁻ˢ or x·eˢ.
fn ln_gamma_factor(a: f64, x: f64, is_lower: bool) -> f64 {
    let direction = if is_lower { -1.0 } else { 1.0 };
    let exponent = |s: f64| (a - x) * (direction * s) - x * exp_above_tangent(direction * s);
    let width = |s: f64| {
        let point = x * exp(direction * s);
        at_most(smooth_width(a - point, point), width_near_bend(point, !is_lower))
    };
    let end = held(|| if is_lower { SETTLING_DISTANCE + at_least(ln(x), 0.0) } else { f64::INFINITY });
    ln_tail_integral(exponent, width, end, a)
}
