//! The CUDA driver: the library itself, and one context on one GPU.

mod context;
mod current;
mod library;

pub(crate) use context::{Context, DEFAULT_SHARED_MEMORY, MemorySizes, lock};
pub(crate) use current::{CallersContext, InContext};
pub(crate) use library::{expect_not_forked, list, version};
