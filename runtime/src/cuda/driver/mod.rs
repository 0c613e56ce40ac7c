//! The CUDA driver: the library itself, and one context on one GPU.

mod context;
mod library;

pub(crate) use context::{Context, lock};
pub(crate) use library::{list, version};
