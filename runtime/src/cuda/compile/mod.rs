//! From an entry point's source to a function that can be launched.

mod cache;
mod library;
mod modules;
mod nvrtc;
mod parameters;
mod search;

pub(crate) use modules::{EntryPoint, Function, Key, Modules};
pub use nvrtc::compile_cuda;
pub(crate) use nvrtc::version as nvrtc_version;
pub(crate) use parameters::SMALL_PARAMETER_BYTES;
pub(crate) use search::add_folder as add_nvrtc_folder;
