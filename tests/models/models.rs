//! Models and their fused passes, against row-by-row sums.

#[macro_use]
#[path = "../support/devices.rs"]
mod devices;

mod allocation;
mod errors;
#[cfg(feature = "cuda")]
mod gpu;
mod order;
mod reference;
mod sums;

mod programs {
    rowjet_runtime::include_programs!();
}

use devices::cpus;
#[cfg(feature = "cuda")]
use rowjet_runtime::{Device, Policy};

/// The CPU, a GPU that takes a small model whole, and one that streams it a leaf at a time.
#[cfg(feature = "cuda")]
fn gpus() -> Vec<Device> {
    let gpu = || Device::builder().policy(Policy::Required);
    [Device::builder().policy(Policy::Off), gpu(), gpu().chunk_bytes(1)].map(|builder| builder.build().unwrap()).into()
}
