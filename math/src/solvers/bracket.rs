//! Roots between two bounds, by Newton steps where they do well and by bisection where they do not.

use super::*;

/// After this many bisections by value, the rest halve the count of floats in the bracket. 64 of those end any search.
const BISECTIONS_BY_VALUE: u32 = 24;
/// After this many evaluations no more Newton steps are tried.
const MOST_NEWTON_EVALUATIONS: u32 = 100;
const SIGN_BIT: u64 = 1 << 63;

/// The root of `f`, which changes sign between `lo` and `hi`.
pub fn find_root_between<T: Real>(f: impl Fn(T) -> T, lo: T, hi: T) -> T {
    let (root, slope) = held(|| bracketed(&f, lo.to_f64(), hi.to_f64()));
    moving_root::<T, 1>(|[x]: [T; 1]| [f(x)], [root], [[1.0 / slope]])[0]
}

/// A root, and the slope there.
fn bracketed<T: Real>(f: impl Fn(T) -> T, lo: f64, hi: f64) -> (f64, f64) {
    assert!(!lo.is_nan() && !hi.is_nan(), "`find_root_between`: a bound is NaN");
    let epsilon = T::EPSILON.to_f64();
    // A step this short that does not help is put down to the function's rounding errors.
    let least_size = if lo.abs() + hi.abs() < 1.0 { lo.abs() + hi.abs() } else { 1.0 };
    let is_noise = |step: f64, x: f64| step.abs() <= epsilon.sqrt() * (x.abs() + least_size);

    // The function is negative at the first, and positive at the second.
    let mut below = lo;
    let mut above = hi;
    let mut x = lo;
    let mut was_negative = false;
    let mut last_step = f64::INFINITY;
    let mut last_slope = f64::NAN;
    let mut bisections: u32 = 0;
    let mut evaluations: u32 = 0;
    loop {
        let (value, slope) = value_and_grad(&f, T::of(x));
        let value = value.to_f64();
        let slope = slope.to_f64();
        evaluations += 1;
        assert!(!value.is_nan(), "`find_root_between`: the function is NaN between the bounds");
        if value == 0.0 {
            return (x, slope);
        }
        let is_negative = value < 0.0;
        if evaluations == 1 {
            was_negative = is_negative;
            x = hi;
            continue;
        }
        if evaluations == 2 {
            let changes_sign = is_negative != was_negative;
            assert!(changes_sign, "`find_root_between`: the function has the same sign at both bounds");
            if !changes_sign {
                return (f64::NAN, f64::NAN);
            }
            below = lo;
            above = lo;
        }
        if is_negative {
            below = x;
        } else {
            above = x;
        }

        // Beside a pole the step is short too, but it leads out of the bracket.
        let step = value / slope;
        let leads_inwards = x.is_finite() && slope.is_finite() && slope != 0.0 && (slope > 0.0) == (above > below);
        let has_shrunk = step.abs() <= 0.5 * last_step.abs();
        let has_settled = (slope - last_slope).abs() <= SETTLED * slope.abs();
        if leads_inwards && step.abs() <= LAST_STEP * epsilon * x.abs() {
            return (x - step, slope);
        }
        if leads_inwards && !has_shrunk && has_settled && is_noise(step, x) {
            return (x, slope);
        }

        let by_newton = T::of(x - step).to_f64();
        let by_value = T::of(0.5 * below + 0.5 * above).to_f64();
        let by_count = T::of(middle_float(below, above)).to_f64();
        let is_inside = |x: f64| (below < x && x < above) || (above < x && x < below);
        if has_shrunk && is_inside(by_newton) && evaluations <= MOST_NEWTON_EVALUATIONS {
            x = by_newton;
            last_step = step;
        } else if is_inside(by_value) || is_inside(by_count) {
            let is_by_value = is_inside(by_value) && (bisections < BISECTIONS_BY_VALUE || !is_inside(by_count));
            x = if is_by_value { by_value } else { by_count };
            last_step = above - below;
            bisections += 1;
        } else {
            let is_root = leads_inwards && is_noise(step, x);
            assert!(is_root, "`find_root_between`: the sign changes at a jump or a pole, where there is no root");
            return (if is_root { x } else { f64::NAN }, slope);
        }
        last_slope = slope;
    }
}

/// The float with as many others between it and `a` as between it and `b`; or 0, if that is between them.
fn middle_float(a: f64, b: f64) -> f64 {
    let magnitude = f64::from_bits(((a.to_bits() & !SIGN_BIT) + (b.to_bits() & !SIGN_BIT)) / 2);
    if (a < 0.0 && b > 0.0) || (a > 0.0 && b < 0.0) {
        0.0
    } else if a < 0.0 || b < 0.0 {
        -magnitude
    } else {
        magnitude
    }
}
