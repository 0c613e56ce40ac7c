//! Models and their fused passes, against row-by-row sums.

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

use rowjet_runtime::{CpuPath, Device, Policy};

/// Each instruction set on one thread, and the best on 2 and 16.
fn cpus() -> Vec<Device> {
    let paths = CpuPath::available().iter().map(|&path| (path, 1));
    let device = |(path, threads)| Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build();
    paths.chain([(CpuPath::best(), 2), (CpuPath::best(), 16)]).map(|options| device(options).unwrap()).collect()
}

/// The CPU, a GPU that takes a small model whole, and one that streams it a leaf at a time.
#[cfg(feature = "cuda")]
fn gpus() -> Vec<Device> {
    let gpu = || Device::builder().policy(Policy::Required);
    [Device::builder().policy(Policy::Off), gpu(), gpu().chunk_bytes(1)].map(|builder| builder.build().unwrap()).into()
}

/// Makes a test on the CPU and one on the GPU from each function of some devices.
macro_rules! on_every_device {
    ($($scenario:ident),*) => {
        mod on_the_cpu {
            $(#[test]
            fn $scenario() {
                super::$scenario(&crate::cpus());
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
use on_every_device;
