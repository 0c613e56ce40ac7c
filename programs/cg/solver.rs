//! What the conjugate gradient solver runs around the passes of `../cg.rs`, whose helpers it shares.
//!
//! The solver finds the correction to its guess, with each column of the first residual divided by a power of two
//! that brings its largest element near 1, and the matrix divided by another. That changes no bit of an ordinary
//! problem, and keeps the squares of an extreme one in range.

use rowjet_runtime::prelude::*;

// The states of a column, as `src/cg/iteration.rs` reads them. One that is still running at the end has reached the iteration limit.
const RUNNING: u32 = 0;
const CONVERGED: u32 = 1;
const BREAKDOWN: u32 = 2;
const INACCURATE: u32 = 3;

/// A smaller tolerance acts as this one, so that a column stops while its inner products still have all their digits.
const LEAST_TOLERANCE: f64 = 1e-100;

/// A column that stopped is inaccurate if ‖b − Ax‖/‖b‖ is over this many times the tolerance, and over the floor too.
const SLACK: f64 = 100.0;
const INACCURACY_FLOOR: f64 = 1e-6;

/// The terms in a piece of a long row and in a run of their sums, as `src/cg/long_rows.rs` cuts them.
const PIECE: usize = 32;
const RUN: usize = 16;

/// Jacobi's weight for a row.
#[row]
pub fn reciprocal(diagonal: f64) -> f64 {
    1.0 / diagonal
}

/// Turns b into the residual of a guess, given the guess's product with the scaled matrix.
#[row(uniform(matrix_exponent))]
pub fn subtract_product(r: &mut f64, product: f64, matrix_exponent: f64) {
    *r -= scale(product, powers_of_two(matrix_exponent));
}

/// The size of an element, for a column's maximum.
#[row]
pub fn magnitude(x: f64) -> f64 {
    x.abs()
}

/// The power of two to divide a column by, and the factors that do so.
#[row]
pub fn choose_scale(exponent: &mut f64, largest: f64) -> [f64; 3] {
    *exponent = if largest > 0.0 && largest.is_finite() { largest.log2().floor() } else { 0.0 };
    powers_of_two(-*exponent)
}

/// A term of the squared norm of a scaled column.
#[row(per_column(factors))]
pub fn scaled_square(b: f64, factors: [f64; 3]) -> f64 {
    let scaled = scale(b, factors);
    cg_dot(scaled, scaled)
}

/// Scales the first residual, and makes the first direction. Returns the terms of rᵀr and rᵀz.
#[row(per_row(weight), per_column(factors))]
pub fn first_direction(r: &mut f64, p: &mut f64, weight: f64, factors: [f64; 3]) -> [f64; 2] {
    *r = scale(*r, factors);
    *p = precondition(*r, weight);
    residual_terms(*r, weight)
}

/// Sets a column's state before any iteration, and the scaled ‖r‖ at which it stops. Returns ‖b‖.
#[row(uniform(tolerance))]
#[allow(clippy::too_many_arguments)]
pub fn first_state(
    state: &mut u32,
    square: &mut f64,
    rho: &mut f64,
    goal: &mut f64,
    sums: [f64; 2],
    exponent: f64,
    b_square: f64,
    b_exponent: f64,
    tolerance: f64,
) -> f64 {
    *square = sums[0];
    *rho = sums[1];
    *goal = scale(tolerance.max(LEAST_TOLERANCE) * b_square.sqrt(), powers_of_two(b_exponent - exponent));
    *state = if b_square == 0.0 { CONVERGED } else { judge(sums, *goal) };
    scale(b_square.sqrt(), powers_of_two(b_exponent))
}

/// Finds α from ρ = rᵀz and the curvature pᵀAp, and says whether the column takes this step.
#[row]
pub fn step_length(alpha: &mut f64, active: &mut bool, state: u32, rho: f64, curvature: f64) {
    *alpha = rho / curvature;
    *active = state == RUNNING && is_usable(*alpha);
}

/// `step_length` and then `cg_update_r`, in every element.
#[row(per_row(weight), per_column(state, rho, curvature))]
pub fn update_residual(r: &mut f64, ap: f64, weight: f64, state: u32, rho: f64, curvature: f64) -> [f64; 2] {
    let mut alpha = 0.0;
    let mut active = false;
    step_length(&mut alpha, &mut active, state, rho, curvature);
    cg_update_r(r, ap, weight, alpha, active)
}

/// Records α, finds β from the new residual's sums, and decides whether the column took the step and goes on.
///
/// X has not yet moved, so a step whose residual overflowed is withdrawn by making the column inactive.
#[row]
#[allow(clippy::too_many_arguments)]
pub fn conclude_step(
    alpha: &mut f64,
    beta: &mut f64,
    active: &mut bool,
    state: &mut u32,
    iterations: &mut usize,
    square: &mut f64,
    rho: &mut f64,
    curvature: f64,
    sums: [f64; 2],
    goal: f64,
) {
    *alpha = *rho / curvature;
    *beta = sums[1] / *rho;
    *active = false;
    if *state == RUNNING {
        *state = if is_usable(*alpha) { judge(sums, goal) } else { BREAKDOWN };
        *active = *state != BREAKDOWN;
    }
    if *active {
        *iterations += 1;
        *square = sums[0];
        *rho = sums[1];
    }
}

/// A column's ‖r‖ in the caller's units, and the factors that bring its correction to them.
#[row(uniform(matrix_exponent))]
pub fn restore_scale(
    residual_norm: &mut f64,
    square: f64,
    exponent: f64,
    b_square: f64,
    matrix_exponent: f64,
) -> [f64; 3] {
    *residual_norm = if b_square == 0.0 { 0.0 } else { scale(square.sqrt(), powers_of_two(exponent)) };
    powers_of_two(exponent - matrix_exponent)
}

/// Turns the scaled correction into the solution. Returns 1 for an element that is not finite.
#[row(per_column(factors, b_square))]
pub fn solution(x: &mut f64, guess: f64, factors: [f64; 3], b_square: f64) -> f64 {
    let solved = if b_square == 0.0 { 0.0 } else { guess + scale(*x, factors) };
    *x = solved;
    if solved.is_finite() { 0.0 } else { 1.0 }
}

/// The factors that divide b by its own power of two, and those that make A's scaled product with x comparable to that.
#[row(uniform(matrix_exponent))]
pub fn residual_scales(b_factors: &mut [f64; 3], b_exponent: f64, matrix_exponent: f64) -> [f64; 3] {
    *b_factors = powers_of_two(-b_exponent);
    powers_of_two(matrix_exponent - b_exponent)
}

/// An element of a scaled column.
#[row(per_column(factors))]
pub fn scaled(x: f64, factors: [f64; 3]) -> f64 {
    scale(x, factors)
}

/// Turns b into the scaled b − Ax.
#[row(per_column(b_factors))]
pub fn true_residual(r: &mut f64, product: f64, b_factors: [f64; 3]) {
    *r = scale(*r, b_factors) - product;
}

/// Judges a column by its solution, and returns ‖b − Ax‖. One that is too large to represent is a breakdown.
///
/// `square` is that of the true residual, divided by b's power of two and then by 2 to the `exponent`.
#[row(uniform(tolerance))]
pub fn last_state(
    state: &mut u32,
    overflows: f64,
    square: f64,
    exponent: f64,
    b_square: f64,
    b_exponent: f64,
    tolerance: f64,
) -> f64 {
    let norm = if b_square == 0.0 { 0.0 } else { square.sqrt() };
    let allowed = (SLACK * tolerance).max(INACCURACY_FLOOR) * b_square.sqrt();
    let is_accurate = norm == 0.0 || scale(norm, powers_of_two(exponent)) <= allowed;
    if overflows > 0.0 {
        *state = BREAKDOWN;
    } else if *state == CONVERGED && !is_accurate {
        *state = INACCURATE;
    }
    scale(norm, powers_of_two(exponent + b_exponent))
}

/// `cg_apply_dot` for a single column, of which the block's rows are bundles and its columns the rows within them.
///
/// The rows of a bundle share the loop, and `src/cg/bundles.rs` says how the shorter ones are filled up.
#[row(per_row(start, end), per_column(neighbours, values))]
#[allow(clippy::too_many_arguments)]
pub fn apply_bundles(
    ap: &mut f64,
    p: f64,
    diagonal: f64,
    start: usize,
    end: usize,
    neighbours: &[u32],
    values: &[f64],
    column: &[f64],
) -> f64 {
    assert!(end <= neighbours.len() && end <= values.len(), "the bundle ends after the last entry");
    let mut sum = diagonal * p;
    for k in start..end {
        sum += values[k] * column.get(neighbours[k] as usize).copied().unwrap_or(0.0);
    }
    *ap = sum;
    cg_dot(p, sum)
}

/// The sum of one piece of a long row. A neighbour outside the block is padding.
///
/// Its length is fixed, so that a GPU thread has many loads in flight at once.
#[row(per_row(neighbours, values), per_column(block))]
pub fn sum_piece(neighbours: [u32; PIECE], values: [f64; PIECE], block: &[f64]) -> f64 {
    let mut sum = 0.0;
    for k in 0..PIECE {
        sum += values[k] * block.get(neighbours[k] as usize).copied().unwrap_or(0.0);
    }
    sum
}

/// The sum of a run: the block's rows `(start..end).step_by(stride)`, which are sums themselves.
///
/// It reads past the end of a short run, so that no load waits for a comparison.
#[row(per_row(start, end, stride), per_column(block))]
pub fn sum_run(start: u32, end: u32, stride: u32, block: &[f64]) -> f64 {
    let offsets: [u32; RUN] = std::array::from_fn(|k| k as u32 * stride);
    let terms = offsets.map(|offset| block.get(start.wrapping_add(offset) as usize).copied().unwrap_or(0.0));
    let mut sum = 0.0;
    for k in 0..RUN {
        sum += if offsets[k] < end - start { terms[k] } else { 0.0 };
    }
    sum
}

/// Whether a step of this length can be taken.
fn is_usable(alpha: f64) -> bool {
    alpha > 0.0 && alpha.is_finite()
}

/// The state of a column whose residual has these sums, rᵀr and rᵀz.
fn judge(sums: [f64; 2], goal: f64) -> u32 {
    if !(sums[0].is_finite() && sums[1].is_finite()) {
        BREAKDOWN
    } else if sums[0].sqrt() <= goal {
        CONVERGED
    } else {
        RUNNING
    }
}

/// 2 to a whole power that may lie outside the range of `f64`, as three factors.
///
/// The most extreme comes last, so that a subnormal product is rounded only once.
fn powers_of_two(exponent: f64) -> [f64; 3] {
    let last = exponent.clamp(-1022.0, 1022.0);
    let middle = (exponent - last).clamp(-1022.0, 1022.0);
    [(exponent - last - middle).exp2(), middle.exp2(), last.exp2()]
}

fn scale(x: f64, factors: [f64; 3]) -> f64 {
    x * factors[0] * factors[1] * factors[2]
}
