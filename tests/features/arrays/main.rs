//! Long arrays in memory on every device: values against the declarations compiled by rustc, and derivatives against
//! closed forms.

#[macro_use]
extern crate rowjet_test_support;

mod code;
#[allow(clippy::needless_range_loop, clippy::manual_is_multiple_of, reason = "declarations have no iterators")]
mod declarations;
mod kinds;
mod rows;

mod programs {
    rowjet_runtime::include_programs!("arrays");
}

use rowjet_runtime::ndarray::{Array2, ArrayD, Axis};

/// Several tiles of any width, and a remainder.
const ROWS: usize = 83;

/// Its chunks are small, so that host operands are streamed in several.
#[cfg(feature = "cuda")]
fn gpu() -> rowjet_runtime::Device {
    rowjet_test_support::gpu_in_chunks(16 << 10)
}

/// Numbers in [0, 1).
fn matrix(seed: u64, rows: usize, columns: usize) -> Array2<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Array2::from_shape_simple_fn((rows, columns), || rng.f64())
}

/// One row of a result.
fn row_of<T: Clone>(result: &ArrayD<T>, row: usize) -> Vec<T> {
    result.index_axis(Axis(0), row).iter().cloned().collect()
}
