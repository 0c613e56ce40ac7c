//! Calls to hand-written kernels, on every device.

mod allocation;
mod cpu;
mod errors;
mod kernels;
mod process;
mod scenarios;
