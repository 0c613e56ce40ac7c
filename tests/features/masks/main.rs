//! Comparisons, masks, broadcasting and reductions on every device, and the PTX that runs them without NVRTC.

#[macro_use]
extern crate rowjet_test_support;

mod broadcasting;
#[cfg(target_os = "linux")]
mod driver_only;
mod large;
mod operators;
mod ptx;
mod reductions;

rowjet_runtime::include_programs!("masks");
