//! Runs the kernels that rowjet generates, on the CPU or a CUDA GPU, with the same bits on both.
//!
//! Generated code takes its arguments as any [`Input`], writes to any [`Output`], and runs on a [`Device`], whose
//! [`Policy`] says whether a GPU may be used. Each result carries its [`Placement`].
//!
//! ```
//! use rowjet_runtime::{Device, Policy};
//!
//! let device = Device::builder().policy(Policy::Off).threads(2).build()?;
//! assert_eq!(device.threads(), 2);
//! # Ok::<(), rowjet_runtime::Error>(())
//! ```
//!
//! The default feature `cuda` adds the GPU path. It needs no CUDA toolkit to build and no driver to run.

#[cfg(not(target_pointer_width = "64"))]
compile_error!("rowjet-runtime needs a 64-bit target");

// Each module uses only those before it in this list. ARCHITECTURE.md says what each is for.
mod base;

mod array;

mod kernel;

mod reduce;

mod job;

mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "cuda/absent.rs")]
mod cuda;

mod device;

mod resident;

mod call;

pub mod model;
mod own_kernel;
mod taylor;

pub mod by_name;
mod check;

#[doc(hidden)]
#[path = "generated.rs"]
pub mod __private;

mod real;

#[cfg(feature = "cuda")]
pub use cudarc;
pub use {half, ndarray};

pub use array::host::{shaped, shaped_mut};
pub use array::input::shape_of;
pub use array::sparsity::Block;
pub use array::{Element, Input, Output, Sparsity};
pub use base::{
    Cancel, CpuPath, Error, Evaluated, GpuInfo, KernelFormat, Location, NoGpu, PartError, Placement, Policy, Version,
    with_standard_floats,
};
pub use check::{CheckError, Checked};
pub use device::{Device, DeviceBuilder, DeviceReport, add_nvrtc_folder, devices};
pub use model::{Binding, Model};
pub use own_kernel::{CudaTemplate, KernelArgument, Launch};
pub use reduce::{Merge, Part, Reduce, Whole};
pub use resident::{Array, ArrayView, ArrayViewMut, DeviceArray, DeviceView, DeviceViewMut};
pub use taylor::{Directions, Laplacian, Taylor};

/// What a declarations file needs in scope to compile as ordinary Rust.
pub mod prelude {
    pub use half::{bf16, f16};
    pub use rowjet_macros::{derivative, row};
    pub use rowjet_math::special::*;

    pub use crate::real::Real;
}
