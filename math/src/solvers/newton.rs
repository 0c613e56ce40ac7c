//! Roots near a guess, by damped Newton steps, and the derivatives of any root.

use super::*;

const MOST_EVALUATIONS: u32 = 1000;
/// A step of at most this many rounding errors is the last.
pub(crate) const LAST_STEP: f64 = 4.0;
/// The Jacobian has settled if a step changes it by less than this part.
pub(crate) const SETTLED: f64 = 0.01;
/// Towards a regular root, a step this short leaves the Jacobian settled.
const SHORT_STEP: f64 = 1e-3;
/// Towards a singular root each step is at least half the one before. This many such steps in a row show one.
const SLOW_RATIO: f64 = 0.4;
const SLOW_STEPS: u32 = 3;
/// A step that fails is halved until it is this part of the full one. From then on it shrinks by this factor.
const STRONG_DAMPING: f64 = 1.0 / 16.0;

/// A root of `f` near `guess`.
pub fn find_root<T: Real>(f: impl Fn(T) -> T, guess: T) -> T {
    find_root_of_array::<T, 1>(|[x]: [T; 1]| [f(x)], [guess])[0]
}

/// A root of `N` equations in `N` unknowns near `guess`.
pub fn find_root_of_array<T: Real, const N: usize>(f: impl Fn([T; N]) -> [T; N], guess: [T; N]) -> [T; N] {
    let (root, inverse) = held(|| newton(&f, guess));
    moving_root(&f, root, inverse)
}

/// Gives a root of `f` the derivatives of the implicit function theorem. `inverse` is that of the Jacobian there.
///
/// The step x ← x − J⁻¹·f(x) leaves the root where it is, and makes one more order of its derivatives exact.
pub(crate) fn moving_root<T: Real, const N: usize>(
    f: impl Fn([T; N]) -> [T; N],
    root: [f64; N],
    inverse: [[f64; N]; N],
) -> [T; N] {
    let order = derivative_order();
    let steps = if order > 1 { opaque(order) } else { order };
    let mut x = root;
    for _ in 0..steps {
        let at = at_root(root, x);
        let residual = for_derivatives(|| widened(f(narrowed::<T, N>(at))));
        x = minus_multiple(at, 1.0, matrix_times(inverse, residual));
    }
    narrowed::<T, N>(at_root(root, x))
}

fn at_root<const N: usize>(root: [f64; N], moving: [f64; N]) -> [f64; N] {
    let mut x = root;
    for i in 0..N {
        x[i] = known_finite(steered(root[i], moving[i]));
    }
    x
}

/// A root, and the inverse of the Jacobian there.
///
/// A step is taken if it shortens the Newton step, as measured with the old Jacobian. That test does not depend on the
/// units of the equations.
fn newton<T: Real, const N: usize>(f: impl Fn([T; N]) -> [T; N], guess: [T; N]) -> ([f64; N], [[f64; N]; N]) {
    let epsilon = T::EPSILON.to_f64();
    let mut x = widened(guess);
    // The largest size that each unknown has had.
    let mut scale = x;
    for i in 0..N {
        scale[i] = if x[i] == 0.0 { 1.0 } else { x[i].abs() };
    }
    let mut inverse = [[0.0; N]; N];
    let mut step = [0.0; N];
    let mut damping = 1.0;
    let mut slow_steps: u32 = 0;
    let mut evaluations: u32 = 0;
    loop {
        let trial = narrowed::<T, N>(minus_multiple(x, damping, step));
        let (residual, jacobian) = linearise::<T, N, N>(&f, trial);
        let trial = widened(trial);
        let residual = widened(residual);
        let jacobian = widened_rows(jacobian);
        let (trial_inverse, is_regular) = inverted(jacobian, epsilon);

        let is_first = evaluations == 0;
        evaluations += 1;
        assert!(!is_first || are_finite(residual), "`find_root`: the function is not finite at the guess");
        assert!(!is_first || is_regular, "`find_root`: the Jacobian is singular, or not finite, at the guess");

        let length = scaled_length(step, scale);
        let step_again = matrix_times(inverse, matrix_times(jacobian, step));
        let has_settled = scaled_length(minus_multiple(step_again, 1.0, step), scale) <= SETTLED * length;
        let is_stuck = !is_first && scaled_length(minus_multiple(trial, 1.0, x), scale) == 0.0;
        let remaining = scaled_length(matrix_times(inverse, residual), scale);
        // Where the function is flat to its last bit, a damped step that does no harm is progress.
        let is_closer = is_regular && (remaining < length || (remaining == length && damping < 1.0));
        if is_first || is_closer {
            x = trial;
            inverse = trial_inverse;
            step = matrix_times(inverse, residual);
            if is_last_step(step, x, epsilon) {
                let is_singular = !has_settled && (length <= SHORT_STEP || slow_steps >= SLOW_STEPS);
                assert!(!is_singular, "`find_root`: the Jacobian is singular at the root");
                return (minus_multiple(x, 1.0, step), inverse);
            }
            let is_slow = !has_settled && scaled_length(step, scale) >= SLOW_RATIO * length;
            slow_steps = if is_slow { slow_steps + 1 } else { 0 };
            damping = 1.0;
            for i in 0..N {
                scale[i] = if x[i].abs() > scale[i] { x[i].abs() } else { scale[i] };
            }
        } else if damping == 1.0 && has_settled && length <= epsilon.sqrt() && are_finite(residual) {
            // Only the function's rounding errors are left.
            return (x, inverse);
        } else {
            damping *= if damping > STRONG_DAMPING { 0.5 } else { STRONG_DAMPING };
        }
        let has_given_up = is_stuck || evaluations == MOST_EVALUATIONS || !are_finite(step);
        assert!(!has_given_up, "`find_root` did not converge: there may be no root near the guess");
        // Where checks are dropped, the loop must end all the same.
        if has_given_up {
            return ([f64::NAN; N], inverse);
        }
    }
}

fn is_last_step<const N: usize>(step: [f64; N], x: [f64; N], epsilon: f64) -> bool {
    let mut all = true;
    for i in 0..N {
        all &= step[i].abs() <= LAST_STEP * epsilon * x[i].abs();
    }
    all
}
