//! A loop with an early exit, a table, a constant table, an array, a uniform and a check.

const WEIGHTS: [f32; 3] = [0.25, 0.5, 0.25];

#[row(uniform(limit))]
pub fn walk(x: [f32; 2], kind: usize, limit: f32, steps: &[[f32; 2]]) -> f32 {
    let mut sum = x[0];
    for i in 0..steps.len() {
        sum += steps[i][1] * x[1];
        if sum > limit {
            return limit;
        }
    }
    sum * WEIGHTS[kind]
}
