//! The classical Runge-Kutta method on y₀' = x₀, yᵢ' = xᵢ yᵢ₋₁, from y = 0. The whole solution is one row.

use rowjet_runtime::prelude::*;

const END: f64 = 2.0;

#[row]
pub fn solution(steps: u32, x: &[f64], found: &mut Vec<f64>) {
    let y = solve(steps, x);
    for i in 0..x.len() {
        found.push(y[i]);
    }
}

#[row(wrt(x))]
pub fn last_component(steps: u32, x: &[f64]) -> f64 {
    solve(steps, x)[x.len() - 1]
}

fn solve(steps: u32, x: &[f64]) -> Vec<f64> {
    let h = END / f64::from(steps);
    let mut y = vec![0.0; x.len()];
    for _ in 0..steps {
        // A component's slope needs only the component before it, so one sweep takes all four stages.
        let mut before = [1.0; 4];
        for i in 0..x.len() {
            let k = [x[i] * before[0], x[i] * before[1], x[i] * before[2], x[i] * before[3]];
            before = [y[i], y[i] + 0.5 * h * k[0], y[i] + 0.5 * h * k[1], y[i] + h * k[2]];
            y[i] += h / 6.0 * (k[0] + 2.0 * (k[1] + k[2]) + k[3]);
        }
    }
    y
}
