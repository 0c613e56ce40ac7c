//! Loops, closures, iterators, enums and `impl` blocks through generated code, on every device.

#[macro_use]
extern crate rowjet_test_support;

mod cases;
mod declarations;
mod likelihoods;

use rowjet_test_support::gpu;

rowjet_runtime::include_programs!("ordinary");
