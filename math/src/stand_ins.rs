//! What the generator's own operations (`solvers/inner.rs`) do under rustc, where nothing is differentiated.

use crate::solvers::{PROBED_ORDERS, Real};

/// Each level of differences halves the step.
const LEVELS: usize = 6;
/// The first step, as a part of the point's size.
const FIRST_STEP: f64 = 1.0 / 64.0;
/// A step that leaves the function's domain is shortened by this factor, at most this many times.
const RETREAT: f64 = 1.0 / 16.0;
const MOST_RETREATS: usize = 64;

/// The Jacobian comes from central differences, with Richardson's extrapolation.
pub fn linearise<T: Real, const N: usize, const M: usize>(
    f: impl Fn([T; N]) -> [T; M],
    x: [T; N],
) -> ([T; M], [[T; N]; M]) {
    let columns: [[f64; M]; N] = std::array::from_fn(|unknown| {
        let centre = x[unknown].to_f64();
        let difference = |step: f64| {
            let [before, after] = [centre - step, centre + step].map(T::of);
            let [low, high] = [before, after].map(|moved| {
                let mut point = x;
                point[unknown] = moved;
                f(point)
            });
            std::array::from_fn(|row| (high[row].to_f64() - low[row].to_f64()) / (after.to_f64() - before.to_f64()))
        };
        extrapolated(difference, FIRST_STEP * centre.abs().max(1.0))
    });
    (f(x), std::array::from_fn(|row| std::array::from_fn(|unknown| T::of(columns[unknown][row]))))
}

/// The limit of some central differences as their step goes to 0.
fn extrapolated<const M: usize>(difference: impl Fn(f64) -> [f64; M], mut step: f64) -> [f64; M] {
    for _ in 0..MOST_RETREATS {
        if difference(step).iter().all(|slope| slope.is_finite()) {
            break;
        }
        step *= RETREAT;
    }
    let levels: [[f64; M]; LEVELS] = std::array::from_fn(|level| difference(step / f64::from(1 << level)));
    std::array::from_fn(|row| {
        let mut table = levels.map(|slopes| slopes[row]);
        for round in 1..LEVELS {
            let weight = 1.0 / f64::from((1 << (2 * round)) - 1);
            for level in (round..LEVELS).rev() {
                table[level] += weight * (table[level] - table[level - 1]);
            }
        }
        table[LEVELS - 1]
    })
}

pub fn derivative_order() -> usize {
    0
}

pub fn varies(_: f64) -> bool {
    false
}

pub fn held<R>(code: impl Fn() -> R) -> R {
    code()
}

pub fn for_derivatives<R>(code: impl Fn() -> R) -> R {
    code()
}

pub fn steered(value: f64, _moving: f64) -> f64 {
    value
}

pub fn probe(code: impl Fn() -> f64) -> (f64, [f64; PROBED_ORDERS + 1]) {
    let mut watched = [0.0; PROBED_ORDERS + 1];
    watched[0] = code();
    (watched[0], watched)
}

pub fn integrand_at(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    f(x)
}

pub fn known_finite(x: f64) -> f64 {
    x
}

pub fn opaque<T>(number: T) -> T {
    number
}
