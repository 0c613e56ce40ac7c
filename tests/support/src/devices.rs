//! The devices that tests run on, and macros that make a test for each of them.
//!
//! A GPU here is required, so a test that asks for one fails where there is none.

use rowjet_runtime::{CpuPath, Device, DeviceBuilder, KernelFormat, Policy};

/// The CPU, with its best instruction set and all of its threads.
pub fn cpu() -> Device {
    Device::new(Policy::Off).unwrap()
}

/// The CPU, with its best instruction set and this many threads.
pub fn cpu_with_threads(threads: usize) -> Device {
    cpu_with(CpuPath::best(), threads)
}

/// Each instruction set on one thread, and the best on 2 and 16.
pub fn cpus() -> Vec<Device> {
    let single = CpuPath::available().iter().map(|&path| cpu_with(path, 1));
    single.chain([2, 16].map(cpu_with_threads)).collect()
}

/// Each instruction set once, with different numbers of threads.
pub fn cpu_paths() -> Vec<Device> {
    CpuPath::available().iter().zip([3, 1, 2]).map(|(&path, threads)| cpu_with(path, threads)).collect()
}

fn cpu_with(path: CpuPath, threads: usize) -> Device {
    Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build().unwrap()
}

/// A builder of the GPU, for a test that needs other settings.
pub fn gpu_builder() -> DeviceBuilder {
    Device::builder().policy(Policy::Required)
}

/// The GPU, with the default settings.
pub fn gpu() -> Device {
    gpu_builder().build().unwrap()
}

/// A GPU that streams host operands in chunks of about this many bytes.
pub fn gpu_in_chunks(bytes: usize) -> Device {
    gpu_builder().chunk_bytes(bytes).build().unwrap()
}

/// A GPU that gives each row a whole warp, wherever a kernel allows that.
pub fn gpu_with_warp_rows() -> Device {
    gpu_builder().__preferring_warp_rows().build().unwrap()
}

/// A GPU that loads its kernels from CUDA alone, or from PTX alone.
pub fn gpu_with_format(format: KernelFormat) -> Device {
    gpu_builder().kernel_format(format).build().unwrap()
}

/// The GPU from CUDA, and from PTX.
pub fn gpu_formats() -> Vec<Device> {
    [KernelFormat::Cuda, KernelFormat::Ptx].map(gpu_with_format).into()
}

/// Whether a device is one of the GPUs that this module makes.
pub fn is_gpu(device: &Device) -> bool {
    device.policy() == Policy::Required
}

/// Makes each function of a list of devices a test on [`cpus`], and one on `crate::gpus()`, which the target chooses.
#[macro_export]
#[allow(clippy::crate_in_macro_def, reason = "it is the caller's crate that is meant")]
macro_rules! across_devices {
    ($($scenario:ident),* $(,)?) => {
        mod on_the_cpu {
            $(#[test]
            fn $scenario() {
                super::$scenario(&$crate::cpus());
            })*
        }

        #[cfg(feature = "cuda")]
        mod on_the_gpu {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $scenario() {
                super::$scenario(&crate::gpus());
            })*
        }
    };
}

/// Makes each function of one device a test on [`cpu_paths`], and one on `crate::gpu()`, which the target chooses.
#[macro_export]
#[allow(clippy::crate_in_macro_def, reason = "it is the caller's crate that is meant")]
macro_rules! on_every_device {
    ($($scenario:ident),* $(,)?) => {
        $($crate::scenario_tests!($scenario, $crate::cpu_paths(), gpu = crate::gpu());)*
    };
}

/// Makes each function of one device a test on [`cpu`] and one on [`gpu`], for scenarios too slow to repeat more often.
#[macro_export]
macro_rules! on_both_devices {
    ($($scenario:ident),* $(,)?) => {
        $($crate::scenario_tests!($scenario, [$crate::cpu()], gpu = $crate::gpu());)*
    };
}

/// Makes each function of one device a test on [`cpu_paths`], one on the GPU from CUDA, and one from PTX.
#[macro_export]
macro_rules! in_every_format {
    ($($scenario:ident),* $(,)?) => {
        $($crate::scenario_tests!(
            $scenario,
            $crate::cpu_paths(),
            cuda = $crate::gpu_with_format(::rowjet_runtime::KernelFormat::Cuda),
            ptx = $crate::gpu_with_format(::rowjet_runtime::KernelFormat::Ptx)
        );)*
    };
}

/// A module named after a scenario, with the test `cpu` and a test for each GPU that is named.
#[doc(hidden)]
#[macro_export]
macro_rules! scenario_tests {
    ($scenario:ident, $cpus:expr, $($name:ident = $gpu:expr),*) => {
        mod $scenario {
            #[test]
            fn cpu() {
                $cpus.iter().for_each(super::$scenario);
            }

            $(#[test]
            #[ignore = "needs a GPU"]
            fn $name() {
                super::$scenario(&$gpu);
            })*
        }
    };
}
