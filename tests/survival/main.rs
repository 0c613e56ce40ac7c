//! The shipped survival row: its numbers, its edges, and the same bits on every device.

#[path = "../../examples/survival/cohort.rs"]
mod cohort;
mod edges;
mod parity;
#[path = "../../examples/survival/reader.rs"]
mod reader;
mod reading;
mod references;

use rowjet::runtime::{CpuPath, KernelFormat};
use rowjet::{Device, Policy};

/// Every CPU path that this processor has.
fn cpus() -> Vec<Device> {
    let device = |&path| Device::builder().policy(Policy::Off).cpu_path(path).build().unwrap();
    CpuPath::available().iter().map(device).collect()
}

fn gpus() -> Vec<Device> {
    let device = |format| Device::builder().policy(Policy::Required).kernel_format(format).build().unwrap();
    [KernelFormat::Cuda, KernelFormat::Ptx].map(device).into()
}
