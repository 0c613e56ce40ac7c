//! The CUDA back end. Each of its layers uses only those before it.
//!
//! | Layer | Job |
//! |---|---|
//! | `driver` | Finding the driver, entering a context, and turning its errors into ours |
//! | `compile` | From source to a loaded entry point, by way of the caches |
//! | `memory` | Pinned and device memory that calls reuse |
//! | `gpu`, `buffer` | An open GPU with its stream, and the memory of a resident array |
//! | `launch` | Staging host data chunk by chunk, filling in a parameter, launching, and reading the status |
//! | `job`, `scan` | Which entry point runs a job, and how its batch is cut |

mod buffer;
pub(crate) mod compile;
mod driver;
mod gpu;
pub(crate) mod job;
pub(crate) mod launch;
pub(crate) mod memory;
mod scan;

pub(crate) use buffer::{Borrowed, Buffer};
pub(crate) use compile::{add_nvrtc_folder, nvrtc_version};
pub(crate) use driver::{CallersContext, DEFAULT_SHARED_MEMORY, expect_not_forked, list, version as driver_version};
pub(crate) use gpu::{Gpu, Grid, most_launch_rows};
pub(crate) use launch::Queue;
