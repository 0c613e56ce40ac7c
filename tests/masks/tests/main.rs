//! Comparisons, masks, broadcasting and reductions on every device, and the PTX that runs them without NVRTC.

/// Makes each of these functions of a [`Device`] a test on every CPU path, one from CUDA and one from PTX.
macro_rules! on_every_device {
    ($($name:ident),*) => {$(
        mod $name {
            use rowjet::runtime::KernelFormat;

            #[test]
            fn cpu() {
                crate::cpus().for_each(|device| super::$name(&device));
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn cuda() {
                super::$name(&crate::gpu(KernelFormat::Cuda));
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn ptx() {
                super::$name(&crate::gpu(KernelFormat::Ptx));
            }
        }
    )*};
}

mod broadcasting;
#[cfg(target_os = "linux")]
mod driver_only;
mod large;
mod operators;
mod ptx;
mod reductions;

use rowjet::runtime::{CpuPath, KernelFormat};
use rowjet::{Device, Policy};

rowjet_runtime::include_programs!();

fn cpus() -> impl Iterator<Item = Device> {
    CpuPath::available().iter().map(|&path| Device::builder().policy(Policy::Off).cpu_path(path).build().unwrap())
}

fn gpu(format: KernelFormat) -> Device {
    Device::builder().policy(Policy::Required).kernel_format(format).build().unwrap()
}

fn is_gpu(device: &Device) -> bool {
    device.policy() == Policy::Required
}
