//! What rows cost: work that they skip, and the survey that chooses their threads and their first capacities.

#[macro_use]
extern crate rowjet_test_support;

mod branches;
mod survey;

rowjet_runtime::include_programs!("costs");

#[cfg(feature = "cuda")]
use rowjet_test_support::gpu;
