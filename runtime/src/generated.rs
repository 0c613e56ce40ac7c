//! What generated code calls. It is not part of the stable interface.

pub use rowjet_abi::{Access, Axes, ElementType, Extent, Fact, Length, LengthSource, Streaming};
pub use rowjet_templates::cuda as templates;

pub use crate::__vouch as vouch;
pub use crate::array::host::{column, dense, host_output};
pub use crate::array::input::{updated, view_of_output};
pub use crate::array::numbers::{Gathered, Numbers, words};
pub use crate::array::sparsity::{entry, tensors};
pub use crate::array::{Shape, View, ViewMut, view, view_mut};
pub use crate::base::evaluated;
pub use crate::by_name;
pub use crate::call::{Call, Counted, host_records, offset_count, resident_records};
pub use crate::check::{Check, Place, Purpose, TestedKernel, Uniform};
#[cfg(feature = "cuda")]
pub use crate::cuda::{compile::compile_cuda, job::grid_modules};
pub use crate::kernel::*;
pub use crate::model::assembly::{Assembly, ModelCode};
#[cfg(feature = "cuda")]
pub use crate::model::cuda::{Hardware, pass_modules};
#[cfg(feature = "cuda")]
pub use crate::model::staged::gpu::stage_modules;
#[cfg(feature = "cuda")]
pub use crate::own_kernel::template_module;
pub use crate::reduce::Part;
pub use crate::resident::resident_output;
pub use crate::taylor::{Directions, Laplacian, Taylor, TaylorCall, TaylorKernels, Vector};

/// An `unsafe` block or `unsafe impl`, by which generated code vouches that it matches its own description.
///
/// The keyword must be written, so the obligation is as plain as anywhere else. But it is the generator's obligation, not
/// that of the crate which includes the code. Passing through this macro lets that crate keep `#![forbid(unsafe_code)]`.
#[doc(hidden)]
#[macro_export]
macro_rules! __vouch {
    (unsafe { $($body:tt)* }) => {
        unsafe { $($body)* }
    };
    (unsafe impl $($item:tt)*) => {
        unsafe impl $($item)*
    };
}

/// Brings in the modules that `rowjet_codegen::build` generated, one for each program.
///
/// With an argument, it takes the file that was given that name with `Build::name`.
#[macro_export]
macro_rules! include_programs {
    () => {
        $crate::include_programs!("programs");
    };
    ($name:literal) => {
        ::core::include!(::core::concat!(
            ::core::env!("OUT_DIR", "there are no programs to include: call `rowjet_codegen::build` in a build.rs"),
            "/",
            $name,
            ".rs"
        ));
    };
}

/// The [description](crate::by_name::Program) of each program that [`include_programs!`] brought into this module, as a
/// constant `&'static [Program]`. It takes the same argument.
#[macro_export]
macro_rules! list_programs {
    () => {
        $crate::list_programs!("programs")
    };
    ($name:literal) => {
        ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/", $name, ".list"))
    };
}
