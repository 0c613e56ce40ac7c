//! The plain values that every layer shares: errors, settings and placements. And the threads that share out work.

pub(crate) mod cancel;
mod cpu_path;
mod error;
mod floats;
mod no_gpu;
mod part_error;
mod placement;
pub(crate) mod process;
mod settings;
pub(crate) mod threads;
mod version;

pub use cancel::Cancel;
pub use cpu_path::CpuPath;
pub use error::Error;
pub use floats::with_standard_floats;
pub use no_gpu::NoGpu;
pub use part_error::PartError;
pub use placement::{Evaluated, KernelFormat, Location, Placement, evaluated};
pub use settings::Policy;
pub(crate) use settings::{DEFAULT_SCRATCH_LIMIT, Settings};
pub use version::{GpuInfo, Version};
