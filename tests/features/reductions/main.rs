//! Reductions, block programs and deferred calls, against a recursive tree and plain loops.

#[macro_use]
extern crate rowjet_test_support;

mod allocation;
mod blocks;
mod errors;
#[cfg(feature = "cuda")]
mod gpu;
mod merge;
mod reference;
mod sums;
mod wide;

mod programs {
    rowjet_runtime::include_programs!("reductions");
}

/// A GPU that takes a small batch whole, and one that streams it in many chunks.
#[cfg(feature = "cuda")]
fn gpus() -> Vec<rowjet_runtime::Device> {
    use rowjet_test_support::{gpu, gpu_in_chunks};
    vec![gpu(), gpu_in_chunks(16 << 10)]
}
