//! Printing schedules as source. Nothing here does algebra, and nothing here can fail.

pub mod cuda;
pub mod gpu;
mod listing;
mod names;
pub mod ptx;
mod rust;
pub mod splice;

use crate::{Program, Target};
pub use names::{Names, plain};
pub use rust::has_one_interface;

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
