//! The devices that tests run on. Each test target that wants them includes this file.

#![allow(dead_code, unused_macros, reason = "no target uses all of it")]

use rowjet_runtime::{CpuPath, Device, Policy};

/// Each instruction set on one thread, and the best on 2 and 16.
pub fn cpus() -> Vec<Device> {
    let paths = CpuPath::available().iter().map(|&path| (path, 1));
    paths.chain([(CpuPath::best(), 2), (CpuPath::best(), 16)]).map(cpu).collect()
}

/// Each instruction set once, with different numbers of threads.
pub fn cpu_paths() -> Vec<Device> {
    CpuPath::available().iter().copied().zip([3, 1, 2]).map(cpu).collect()
}

fn cpu((path, threads): (CpuPath, usize)) -> Device {
    Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build().unwrap()
}

/// Makes each function of some devices a test on [`cpus`], and one on the target's own `gpus()`.
macro_rules! across_devices {
    ($($scenario:ident),*) => {
        mod on_the_cpu {
            $(#[test]
            fn $scenario() {
                super::$scenario(&crate::devices::cpus());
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

/// Makes each function of one device a test on [`cpu_paths`], and one on the target's own `gpu()`.
macro_rules! on_every_device {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            fn cpu() {
                crate::devices::cpu_paths().iter().for_each(super::$name);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                super::$name(&crate::gpu());
            }
        }
    )*};
}
