//! From an entry point's source to a function that can be launched.

mod cache;
mod modules;
mod nvrtc;

pub(crate) use modules::{EntryPoint, Function, Key, Modules};
pub use nvrtc::compile_cuda;
pub(crate) use nvrtc::version as nvrtc_version;
