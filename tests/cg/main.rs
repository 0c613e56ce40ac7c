//! Conjugate gradients: the primitives, the solver's answers and edges, and the same bits on every device.

#[macro_use]
#[path = "../support/devices.rs"]
mod devices;

mod edges;
#[cfg(feature = "sprs")]
mod files;
#[cfg(feature = "sprs")]
#[path = "../../examples/solve/market.rs"]
mod market;
mod operators;
mod parity;
mod primitives;
mod refusals;
mod system;

use devices::cpus;
use rowjet::cg::Solution;
use rowjet::ndarray::Dimension;
use rowjet::{Device, Policy};

fn cpu() -> Device {
    Device::new(Policy::Off).unwrap()
}

fn gpu() -> Device {
    Device::new(Policy::Required).unwrap()
}

/// Bits, with every NaN alike.
fn bits<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> Vec<u64> {
    numbers.into_iter().map(|number| if number.is_nan() { u64::MAX } else { number.to_bits() }).collect()
}

/// Everything that a solve says of each column.
fn fingerprints<D: Dimension>(solution: &Solution<D>) -> Vec<Vec<u64>> {
    let fingerprint = |(c, column): (usize, &rowjet::cg::Column)| {
        let x = solution.x.iter().skip(c).step_by(solution.columns.len());
        let trace = column.trace.iter().flat_map(|trace| trace.alpha.iter().chain(&trace.beta));
        let mut words = bits(x.chain(trace).chain([&column.rhs_norm, &column.residual_norm]));
        words.extend([column.stop as u64, column.iterations as u64]);
        words
    };
    solution.columns.iter().enumerate().map(fingerprint).collect()
}

/// Makes a test on the CPU and one on a GPU of each function of a device.
macro_rules! on_both_devices {
    ($($check:ident $gpu_name:ident),* $(,)?) => {
        mod cpu {
            $(#[test]
            fn $check() {
                super::$check(&crate::cpu());
            })*
        }
        $(#[test]
        #[ignore = "needs a GPU"]
        fn $gpu_name() {
            $check(&crate::gpu());
        })*
    };
}
use on_both_devices;
