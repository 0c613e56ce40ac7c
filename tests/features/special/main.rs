//! The special functions through generated code, on every device.

#[macro_use]
extern crate rowjet_test_support;

mod cases;
#[allow(dead_code, reason = "only their generated code is called")]
mod declarations;
mod lung;

use rowjet_test_support::gpu;

rowjet_runtime::include_programs!("special");
