//! Derivatives by tables and slices, sums of wide results, and memory of run-time size, on every device.

#[macro_use]
extern crate rowjet_test_support;

mod cases;
mod chains;
mod check;
mod closed_forms;
#[allow(dead_code, clippy::needless_range_loop, reason = "not all are references, and none has iterators")]
mod declarations;
mod sums;
mod tapes;
mod wide;

use rowjet_runtime::Device;
use rowjet_runtime::ndarray::{Array, ArrayRef, Dimension, ShapeBuilder};

rowjet_runtime::include_programs!("gradients");

/// Its chunks are small, so that host operands are streamed in several.
fn gpu() -> Device {
    rowjet_test_support::gpu_in_chunks(16 << 10)
}

/// For the scenarios that compare devices with one reference.
#[cfg(feature = "cuda")]
fn gpus() -> Vec<Device> {
    vec![gpu(), rowjet_test_support::gpu()]
}

/// Numbers between -1 and 1, so that the order of a sum shows in its bits.
fn numbers<D: Dimension>(shape: impl ShapeBuilder<Dim = D>, seed: u64) -> Array<f64, D> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Array::from_shape_simple_fn(shape, || 2.0 * rng.f64() - 1.0)
}

/// Positions in a table of `len` entries.
fn positions<D: Dimension>(shape: impl ShapeBuilder<Dim = D>, len: usize, seed: u64) -> Array<u32, D> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Array::from_shape_simple_fn(shape, || rng.u32(..len as u32))
}

/// The offsets of slices that have up to 4 entries each. Some are empty, and the first does not start at 0.
fn offsets(slices: usize, seed: u64) -> Vec<usize> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut offsets = vec![1];
    for slice in 0..slices {
        offsets.push(offsets[slice] + rng.usize(..=4));
    }
    offsets
}

/// Panics unless two arrays have the same shape, and agree to about 12 digits.
#[track_caller]
fn assert_near<D: Dimension, E: Dimension>(found: &ArrayRef<f64, D>, expected: &ArrayRef<f64, E>) {
    assert_eq!(found.shape(), expected.shape());
    for (position, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_near = (found - expected).abs() <= 1e-12 * expected.abs().max(1.0);
        assert!(is_near, "number {position} is {found:e}, not {expected:e}");
    }
}
