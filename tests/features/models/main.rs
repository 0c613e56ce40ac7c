//! Models and their passes, against row-by-row sums.

#[macro_use]
extern crate rowjet_test_support;

mod allocation;
mod errors;
#[cfg(feature = "cuda")]
mod gpu;
mod groups;
mod order;
mod reference;
mod sparse;
mod structures;
mod sums;

mod programs {
    rowjet_runtime::include_programs!("models");
}

/// The CPU, a GPU that takes a small model whole, and one that streams it a leaf at a time.
#[cfg(feature = "cuda")]
fn gpus() -> Vec<rowjet_runtime::Device> {
    use rowjet_test_support::{cpu, gpu, gpu_in_chunks};
    vec![cpu(), gpu(), gpu_in_chunks(1)]
}
