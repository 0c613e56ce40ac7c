//! A saddle point, by a descent whose objective holds an ascent. The whole search is one row.

use crate::descent::argmin;
use rowjet_runtime::prelude::*;

#[row(max_iterations = 10_000_000)]
pub fn saddle_point(start: [f64; 2]) -> [f64; 4] {
    let x = argmin(|x: [f64; 2]| payoff(x, best_reply(x, start)), start);
    let y = best_reply(x, start);
    [x[0], x[1], y[0], y[1]]
}

fn best_reply(x: [f64; 2], start: [f64; 2]) -> [f64; 2] {
    argmin(|y: [f64; 2]| -payoff(x, y), start)
}

fn payoff(x: [f64; 2], y: [f64; 2]) -> f64 {
    (x[0] * x[0] + x[1] * x[1]) - (y[0] * y[0] + y[1] * y[1])
}
