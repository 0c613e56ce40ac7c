//! Programs with each kind of operand: those of a block, slices, records, updates, and a Taylor program's vector.

use rowjet_runtime::prelude::*;

/// Its lanes share the loop of one row of the block.
#[row(per_row(terms), per_column(coefficients, shift), wrt(x, shift), order = 2)]
pub fn truncated_series(x: f64, terms: u8, coefficients: &[f64], shift: f64) -> f64 {
    let mut sum = 0.0;
    for term in (0..coefficients.len().min(terms as usize)).rev() {
        sum = sum * (x - shift) + coefficients[term];
    }
    sum
}

/// No input varies over both axes, and a tile can start anywhere.
#[row(per_row(left), per_column(right))]
pub fn outer_product(left: [f32; 2], right: f32) -> [f32; 2] {
    [left[0] * right, left[1] * right]
}

#[row(per_column(rate), wrt(level, rate))]
pub fn discounted(level: &mut f64, state: &mut (u32, bool), rate: f64) -> f64 {
    *level *= rate;
    *state = (state.0.wrapping_add(1), *level < 0.5);
    *level * rate
}

/// The two slices have different lengths and element types.
#[row(slices(weights, picks), wrt(scale))]
pub fn picked_sum(weights: &[f64], scale: f64, picks: &[u8]) -> f64 {
    let mut sum = 0.0;
    for pick in 0..picks.len() {
        if (picks[pick] as usize) < weights.len() {
            sum = sum * scale + weights[picks[pick] as usize];
        }
    }
    sum
}

/// The rows of a sparse matrix times the columns of another.
#[row(per_row(left), per_column(right), ragged(left, right))]
pub fn sparse_product(left: &[(u8, f64)], right: &[(u8, f64)]) -> f64 {
    let mut sum = 0.0;
    for i in 0..left.len() {
        for j in 0..right.len() {
            if left[i].0 == right[j].0 {
                sum += left[i].1 * right[j].1;
            }
        }
    }
    sum
}

/// Each new element is made from old ones that come before it and after it.
#[row(wrt(weight))]
pub fn rotated(ring: &mut [f64; 3], weight: f64) -> f64 {
    *ring = [ring[2] * weight, ring[0], ring[1]];
    ring[0]
}

/// The count and the fill each have uniform words of their own.
#[row(slices(samples), uniform(threshold, gain))]
pub fn peaks(samples: &[f32], threshold: f32, gain: f32, found: &mut Vec<(u8, [f32; 2])>) -> bool {
    for position in 0..samples.len() {
        assert!(!samples[position].is_nan(), "a sample is NaN");
        if samples[position] > threshold * 0.5 {
            found.push((position as u8, [samples[position], samples[position] * (gain + 1.0)]));
        }
    }
    found.len() > 1
}

#[row(taylor(x), uniform(steps))]
pub fn relaxed(x: &[f64; 40], steps: u8) -> f64 {
    let mut u = *x;
    for _ in 0..steps % 3 {
        for i in 1..40 {
            u[i] = 0.5 * u[i - 1] + 0.125 * u[i] * u[i];
        }
    }
    u[39] * u[steps as usize % 40]
}
