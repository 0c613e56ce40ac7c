//! Steering a charged particle through the origin, by moving one of two fixed charges. The whole search is one row.

use crate::descent::{argmin, length};
use rowjet_runtime::prelude::*;

const TIME_STEP: f64 = 0.1;

#[row(allow(iteration), max_iterations = 10_000_000)]
pub fn best_control(start: f64) -> f64 {
    argmin(|w: [f64; 1]| squared_miss(w[0]), [start])[0]
}

/// How far from the origin the particle crosses the x axis, by Euler's method.
fn squared_miss(w: f64) -> f64 {
    let potential = |x: [f64; 2]| 1.0 / length([x[0] - 10.0, x[1] - (10.0 - w)]) + 1.0 / length([x[0] - 10.0, x[1]]);
    let mut x = [0.0, 8.0];
    let mut velocity = [0.75, 0.0];
    while x[1] + TIME_STEP * velocity[1] > 0.0 {
        let slope = grad(potential, x);
        for i in 0..2 {
            x[i] += TIME_STEP * velocity[i];
            velocity[i] -= TIME_STEP * slope[i];
        }
    }
    let miss = x[0] - x[1] / velocity[1] * velocity[0];
    miss * miss
}
