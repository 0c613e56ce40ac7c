//! The shipped survival row: its numbers, its edges, and the same bits on every device.

#[macro_use]
#[path = "../support/devices.rs"]
mod devices;

#[path = "../../examples/survival/cohort.rs"]
mod cohort;
mod edges;
mod parity;
#[path = "../../examples/survival/reader.rs"]
mod reader;
mod reading;
mod references;

use devices::cpu_paths as cpus;
use rowjet::runtime::KernelFormat;
use rowjet::{Device, Policy};

fn gpus() -> Vec<Device> {
    let device = |format| Device::builder().policy(Policy::Required).kernel_format(format).build().unwrap();
    [KernelFormat::Cuda, KernelFormat::Ptx].map(device).into()
}
