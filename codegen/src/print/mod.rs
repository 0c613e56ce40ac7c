//! Printing schedules as source. Nothing here does algebra, and nothing here can fail.

pub mod cuda;
pub mod gpu;
mod listing;
mod names;
pub mod ptx;
mod rust;

use crate::kernel::Program;
pub use names::{Names, plain};
pub use rust::{has_one_interface, list as program_list};

/// A language that kernels are printed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// A module for each program, holding its interface, its CPU code and its GPU sources.
    Rust,
    /// The CUDA C++ kernels that the runtime launches. Their parameters are no stable interface.
    Cuda,
    /// A header for CUDA C++ of your own, with a `__device__` function for each kernel.
    CudaHeader,
    /// One PTX module, which a driver loads without NVRTC.
    Ptx,
}

/// Some programs as one file.
pub fn file(programs: &[&Program], target: Target) -> String {
    let kernels: Vec<_> = programs.iter().flat_map(|program| &program.kernels).collect();
    match target {
        Target::Rust => rust::file(programs),
        Target::Cuda => cuda::file(&kernels.iter().flat_map(|kernel| kernel.printed()).collect::<Vec<_>>()),
        Target::CudaHeader => cuda::header::header(programs),
        Target::Ptx => ptx::file(&kernels),
    }
}
