//! Printing schedules as source. Nothing here does algebra, and nothing here can fail.

mod cuda;
mod gpu;
mod listing;
mod names;
mod rust;
mod splice;

use crate::{Program, Target};
pub use names::{Names, plain};
pub use rust::has_one_interface;

/// Some programs as one file.
pub fn file(programs: &[&Program], target: Target) -> String {
    match target {
        Target::Rust => rust::file(programs),
        Target::Cuda => cuda::file(&programs.iter().flat_map(|program| &program.kernels).collect::<Vec<_>>()),
    }
}
