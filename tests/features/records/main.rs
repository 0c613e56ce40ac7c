//! Records, slices and dense partials on every device, against the same declarations compiled by rustc.

#[macro_use]
extern crate rowjet_test_support;

mod arrays;
#[allow(dead_code, clippy::needless_range_loop, reason = "not all are references, and none has iterators")]
mod declarations;
mod derivatives;
mod records;
mod resident;
mod slices;

use rowjet_codegen::{Declarations, Number};
use rowjet_runtime::Device;

rowjet_runtime::include_programs!("records");

/// Its chunks are small, so that host operands are streamed in several.
fn gpu() -> Device {
    rowjet_test_support::gpu_in_chunks(16 << 10)
}

fn parsed() -> Declarations {
    Declarations::parse([("declarations.rs", include_str!("declarations.rs"))]).unwrap()
}

#[test]
fn the_interpreter_gives_the_records_after_the_outputs() {
    let declarations = parsed();
    let kernel = declarations.program("divisors").unwrap().highest_order();
    let evaluate = |n: u32| kernel.evaluate(&[[Number::from(n)], [Number::from(6_usize)]]);
    for n in 0..100 {
        let mut found = Vec::new();
        let whole = declarations::divisors(n, 6, &mut found);
        assert_eq!(evaluate(n).unwrap(), [vec![whole.into()], found.into_iter().map(Number::from).collect()]);
    }
    assert_eq!(evaluate(1000).unwrap_err().to_string(), "the row was refused: 1000 is refused");
}

#[test]
fn dense_partials_keep_their_order_and_their_zeros() {
    let partials = pair::row::dense([2.0, 3.0], 5.0).unwrap().partials;
    // ∂y; then x₀x₀, x₀x₁ and x₁x₁; then x₀y and x₁y.
    assert_eq!(partials, [[0.0, 3.0], [6.0, 0.0], [4.0, 0.0], [0.0, 0.0], [0.0, 0.0], [0.0, 1.0]]);
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_records_and_slices() {
    use rowjet_runtime::__private::{Compiled, compile_cuda, grid_modules};

    let declarations = parsed();
    let [walk, wide, crossings, doubled] = ["walk", "wide", "crossings", "doubled"]
        .map(|name| declarations.program(name).unwrap().emit(rowjet_codegen::Target::Cuda));
    let (_, reduction) = grid_modules(weighted::kernels::order1::Code::kernel()).remove(0);
    // Only the newer of the two has TMA.
    for (source, architecture) in
        [(&walk, "sm_90"), (&wide, "sm_80"), (&crossings, "sm_90"), (&doubled, "sm_90"), (&reduction, "sm_90")]
    {
        compile_cuda(source, architecture).unwrap_or_else(|error| panic!("{error}"));
    }
    let scan = rowjet_templates::cuda::constants() + rowjet_templates::cuda::SCAN;
    compile_cuda(&scan, "sm_90").unwrap_or_else(|error| panic!("{error}"));
}
