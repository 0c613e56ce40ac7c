//! Calls to hand-written kernels, on every device.

mod allocation;
#[cfg(all(feature = "cuda", target_os = "linux"))]
mod cache;
mod cpu;
mod errors;
#[cfg(feature = "cuda")]
mod gpu;
#[cfg(feature = "cuda")]
mod gpu_failures;
mod kernels;
#[cfg(all(feature = "cuda", target_os = "linux"))]
mod mock;
#[cfg(feature = "cuda")]
mod nvrtc;
mod process;
mod robustness;
mod scenarios;
