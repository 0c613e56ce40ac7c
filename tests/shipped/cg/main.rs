//! Conjugate gradients: the primitives, the solver's answers and edges, and the same bits on every device.

#[macro_use]
extern crate rowjet_test_support;

mod edges;
#[cfg(feature = "sprs")]
mod files;
#[cfg(feature = "sprs")]
#[path = "../../../examples/solve/market.rs"]
mod market;
mod operators;
mod parity;
mod primitives;
mod refusals;
mod system;

use rowjet::cg::Solution;
use rowjet::ndarray::Dimension;
use rowjet_test_support::{bits, cpu, cpus, gpu};

/// Everything that a solve says of each column.
fn fingerprints<D: Dimension>(solution: &Solution<D>) -> Vec<Vec<u64>> {
    let fingerprint = |(c, column): (usize, &rowjet::cg::Column)| {
        let x = solution.x.iter().skip(c).step_by(solution.columns.len());
        let trace = column.trace.iter().flat_map(|trace| trace.alpha.iter().chain(&trace.beta));
        let mut words =
            bits(x.chain(trace).chain([&column.rhs_norm, &column.residual_norm, &column.true_residual_norm]));
        words.extend([column.stop as u64, column.iterations as u64]);
        words
    };
    solution.columns.iter().enumerate().map(fingerprint).collect()
}
