//! Ragged slices, slices in blocks and models, and arrays updated in place, on every device.
//!
//! The data are small whole numbers, so every sum is exact in any order and can be compared with rustc's by equality.

#[macro_use]
extern crate rowjet_test_support;

mod blocks;
#[allow(dead_code, clippy::needless_range_loop, reason = "not all are references, and none has iterators")]
mod declarations;
mod long_rows;
mod models;
mod ragged;
mod uniforms;
mod updates;

use rowjet_runtime::Device;
use rowjet_runtime::ndarray::{Array, Dimension, ShapeBuilder};

rowjet_runtime::include_programs!("operands");

/// Its chunks are small, so that host operands are streamed in several.
fn gpu() -> Device {
    rowjet_test_support::gpu_in_chunks(16 << 10)
}

/// Whole numbers from -3 to 3.
fn numbers<D: Dimension>(shape: impl ShapeBuilder<Dim = D>, seed: u64) -> Array<f64, D> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Array::from_shape_simple_fn(shape, || f64::from(rng.i32(-3..=3)))
}

/// The offsets of slices that have up to 6 entries each. Some are empty, and the first does not start at 0.
fn offsets(slices: usize, seed: u64) -> Vec<usize> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut offsets = vec![2];
    for slice in 0..slices {
        offsets.push(offsets[slice] + rng.usize(..=6));
    }
    offsets
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_each_combination() {
    use rowjet_runtime::__private::{Compiled, compile_cuda, grid_modules};

    let kernels = [
        quadratic::kernels::order2::Code::kernel(),
        sliced_block::kernels::order0::Code::kernel(),
        ragged_block::kernels::order0::Code::kernel(),
        rotate::kernels::order0::Code::kernel(),
        crowded::kernels::order1::Code::kernel(),
    ];
    for kernel in kernels {
        let (_, source) = grid_modules(kernel).remove(0);
        compile_cuda(&source, "sm_90").unwrap_or_else(|error| panic!("{error}"));
    }
    let declarations =
        rowjet_codegen::Declarations::parse([("declarations.rs", include_str!("declarations.rs"))]).unwrap();
    let source = declarations.program("many_uniforms").unwrap().emit(rowjet_codegen::Target::Cuda);

    compile_cuda(&format!("#define RJ_SMALL_PARAMETERS\n{source}"), "sm_75").unwrap_or_else(|error| panic!("{error}"));
    for name in ["quadratic", "reverse", "tally"] {
        let source = declarations.program(name).unwrap().emit(rowjet_codegen::Target::Cuda);
        compile_cuda(&source, "sm_90").unwrap_or_else(|error| panic!("{error}"));
    }
    let light = "#[row] pub fn less(a: f32, b: f32) -> bool { a < b }";
    let source = rowjet_codegen::Declarations::parse([("light.rs", light)]).unwrap().emit(rowjet_codegen::Target::Cuda);
    compile_cuda(&format!("#define RJ_ONE_AXIS\n{source}"), "sm_90").unwrap_or_else(|error| panic!("{error}"));
}
