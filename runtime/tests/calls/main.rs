//! Calls to hand-written kernels, on every device.

mod allocation;
mod cpu;
mod errors;
#[cfg(feature = "cuda")]
mod gpu;
#[cfg(feature = "cuda")]
mod gpu_failures;
mod kernels;
mod process;
mod scenarios;
