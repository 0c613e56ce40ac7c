//! The plain values that every layer shares: errors, settings and placements. And the threads that share out work.

mod cpu_path;
mod error;
mod no_gpu;
mod placement;
mod settings;
pub(crate) mod threads;
mod version;

pub use cpu_path::CpuPath;
pub use error::Error;
pub use no_gpu::NoGpu;
pub use placement::{Evaluated, KernelFormat, Location, Placement, evaluated};
pub use settings::Policy;
pub(crate) use settings::{DEFAULT_SCRATCH_LIMIT, Settings};
pub use version::{GpuInfo, Version};
