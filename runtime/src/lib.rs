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

mod auto;
mod batch;
mod builder;
mod call;
mod check;
mod cpu;
mod device;
mod device_array;
mod device_view;
mod element;
mod error;
mod generated;
#[cfg_attr(not(feature = "cuda"), path = "gpu/absent.rs")]
mod gpu;
mod host_array;
mod job;
mod kernel;
mod layout;
pub mod model;
mod no_gpu;
mod operand;
mod placement;
mod prepared;
mod ragged;
mod real;
mod reduce;
mod report;
mod sparsity;
mod taylor;
mod template;
mod threads;
mod view;
mod walk;

#[cfg(feature = "cuda")]
pub use cudarc;
pub use {half, ndarray};

pub use builder::DeviceBuilder;
pub use check::{CheckError, Checked};
pub use cpu::CpuPath;
pub use device::{Device, Policy};
pub use device_array::DeviceArray;
pub use device_view::{DeviceView, DeviceViewMut};
pub use element::Element;
pub use error::Error;
pub use host_array::{shaped, shaped_mut};
pub use model::{Binding, Model};
pub use no_gpu::NoGpu;
pub use operand::{Input, Output, shape_of};
pub use placement::{Evaluated, KernelFormat, Placement};
pub use reduce::{Merge, Reduce};
pub use report::{DeviceReport, GpuInfo, Version, devices};
pub use sparsity::{Block, Sparsity};
pub use taylor::{Directions, Laplacian, Taylor};
pub use template::{CudaTemplate, KernelArgument, Launch};

/// What a declarations file needs in scope to compile as ordinary Rust.
pub mod prelude {
    pub use half::{bf16, f16};
    pub use rowjet_macros::{derivative, row};
    pub use rowjet_math::special::*;

    pub use crate::real::Real;
}

/// What generated code calls. It is not part of the stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{Call, refused};
    pub use crate::check::{Check, Purpose, Subject, Uniform};
    pub use crate::device_array::resident_output;
    pub use crate::generated::*;
    #[cfg(feature = "cuda")]
    pub use crate::gpu::{Hardware, compile_cuda, grid_modules, template_module};
    pub use crate::host_array::{column, dense, host_output};
    pub use crate::kernel::*;
    pub use crate::layout::Shape;
    pub use crate::model::assembly::Assembly;
    #[cfg(feature = "cuda")]
    pub use crate::model::pass::modules as pass_modules;
    pub use crate::operand::{updated, view, view_mut};
    pub use crate::placement::evaluated;
    pub use crate::prepared::Prepared;
    pub use crate::ragged::{RaggedCall, host_records, offset_count, resident_records};
    pub use crate::sparsity::{entry, tensors};
    pub use crate::taylor::{Directions, Laplacian, Taylor, TaylorCall};
    pub use crate::view::{View, ViewMut};
}
