//! Reductions, block programs and deferred calls, against a recursive tree and plain loops.

#[macro_use]
#[path = "../support/devices.rs"]
mod devices;

mod allocation;
mod blocks;
mod errors;
#[cfg(feature = "cuda")]
mod gpu;
mod merge;
mod reference;
mod sums;

mod programs {
    rowjet_runtime::include_programs!();
}

use devices::cpus;
#[cfg(feature = "cuda")]
use rowjet_runtime::{Device, Policy};

/// A GPU that takes a small batch whole, and one that streams it in many bands.
#[cfg(feature = "cuda")]
fn gpus() -> Vec<Device> {
    let gpu = || Device::builder().policy(Policy::Required);
    [gpu(), gpu().chunk_bytes(16 << 10)].map(|builder| builder.build().unwrap()).into()
}
