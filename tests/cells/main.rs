//! Flexible cells on every device, against the index evaluated directly and against mpmath.

/// Makes each of these functions of a [`Device`] a test on every CPU path, and one on a GPU.
macro_rules! on_every_device {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            fn cpu() {
                crate::cpus().for_each(|device| super::$name(&device));
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                super::$name(&rowjet::Device::new(rowjet::Policy::Required).unwrap());
            }
        }
    )*};
}

mod direct;
mod partials;
mod partition;
mod refusals;

use rowjet::runtime::CpuPath;
use rowjet::{Device, Policy};

fn cpus() -> impl Iterator<Item = Device> {
    let device =
        |(&path, threads)| Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build().unwrap();
    CpuPath::available().iter().zip([3, 1, 2]).map(device)
}
