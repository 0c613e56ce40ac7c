//! The passes of conjugate gradients over a row-major block of m rows and t independent columns.
//!
//! First come the four primitives, then the fused passes that the solver runs. The solver's own bookkeeping is in
//! `cg/solver.rs`.

use rowjet_runtime::prelude::*;

/// The product AP of a diagonal plus CSR entries with a block P.
///
/// Each element is `diagonal * p`, to which entries `start..end` of its row are added in order. `p` and `block` are
/// both P: the first is the element itself, and the second is where its neighbours are found. Each product is rounded
/// before its sum.
#[row(per_row(diagonal, start, end), per_column(block))]
pub fn cg_apply(
    p: f64,
    diagonal: f64,
    start: usize,
    end: usize,
    neighbours: &[u32],
    values: &[f64],
    block: &[f64],
) -> f64 {
    add_entries(diagonal * p, start, end, neighbours, values, block)
}

/// One term of an inner product. Its sum per column is the inner product of each column of `a` with that of `b`.
#[row]
pub fn cg_dot(a: f64, b: f64) -> f64 {
    a * b
}

/// X += α·P and R += (−α)·AP, in active columns. The others keep their bits.
#[row(per_column(alpha, active))]
pub fn cg_update_xr(x: &mut f64, r: &mut f64, p: f64, ap: f64, alpha: f64, active: bool) {
    *x = advance(*x, alpha, p, active);
    *r = advance(*r, -alpha, ap, active);
}

/// P = R + β·P, in active columns. The others keep their bits.
#[row(per_column(beta, active))]
pub fn cg_update_p(p: &mut f64, r: f64, beta: f64, active: bool) {
    *p = turn(*p, beta, r, active);
}

/// Stores the product that `cg_apply` gives, and returns the element's term of pᵀAp.
#[row(per_row(diagonal, start, end), per_column(block))]
#[allow(clippy::too_many_arguments)]
pub fn cg_apply_dot(
    ap: &mut f64,
    p: f64,
    diagonal: f64,
    start: usize,
    end: usize,
    neighbours: &[u32],
    values: &[f64],
    block: &[f64],
) -> f64 {
    *ap = cg_apply(p, diagonal, start, end, neighbours, values, block);
    cg_dot(p, *ap)
}

/// R += (−α)·AP in active columns. Returns the element's terms of rᵀr and of rᵀz, where z = `weight`·r.
///
/// `weight` is the reciprocal of the diagonal for Jacobi preconditioning, and 1 for none.
#[row(per_row(weight), per_column(alpha, active))]
pub fn cg_update_r(r: &mut f64, ap: f64, weight: f64, alpha: f64, active: bool) -> [f64; 2] {
    *r = advance(*r, -alpha, ap, active);
    residual_terms(*r, weight)
}

/// X += α·P and then P = Z + β·P in active columns, where z = `weight`·r.
#[row(per_row(weight), per_column(alpha, beta, active))]
pub fn cg_update_xp(x: &mut f64, p: &mut f64, r: f64, weight: f64, alpha: f64, beta: f64, active: bool) {
    *x = advance(*x, alpha, *p, active);
    *p = turn(*p, beta, precondition(r, weight), active);
}

fn add_entries(first: f64, start: usize, end: usize, neighbours: &[u32], values: &[f64], block: &[f64]) -> f64 {
    assert!(end <= neighbours.len() && end <= values.len(), "the row ends after the last entry");
    let mut sum = first;
    for k in start..end {
        sum += values[k] * block[neighbours[k] as usize];
    }
    sum
}

fn advance(from: f64, length: f64, direction: f64, active: bool) -> f64 {
    if active { from + length * direction } else { from }
}

fn turn(p: f64, beta: f64, z: f64, active: bool) -> f64 {
    if active { z + beta * p } else { p }
}

fn precondition(r: f64, weight: f64) -> f64 {
    weight * r
}

fn residual_terms(r: f64, weight: f64) -> [f64; 2] {
    [cg_dot(r, r), cg_dot(r, precondition(r, weight))]
}
