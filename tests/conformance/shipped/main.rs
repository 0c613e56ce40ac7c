//! The programs in `programs/`. The CPU paths and the CUDA are each held to the interpreter, on the same rows.

use rowjet_conformance::{Suite, cpu_devices, gpu_devices};

/// The programs that only `rowjet::cg` and `rowjet::cells` call, which `rowjet` does not export.
mod internal {
    rowjet_runtime::include_programs!("internal");
}

fn suites() -> [Suite; 2] {
    let exported = include!(concat!(env!("OUT_DIR"), "/shipped_suite.rs"));
    let internal = include!(concat!(env!("OUT_DIR"), "/internal_suite.rs"));
    // The cells trust their counts of knots, which the host code takes from a spline.
    [exported, internal.with_ordinary_integers()]
}

#[test]
fn compiled_rust_agrees_with_the_interpreter() {
    suites().iter().for_each(|suite| suite.check_devices(&cpu_devices()).assert_complete());
}

#[test]
fn values_are_the_same_at_every_order() {
    suites().iter().for_each(Suite::check_value_at_every_order);
}

#[test]
#[ignore = "needs g++"]
fn cuda_on_the_host_agrees_with_the_interpreter() {
    suites().iter().for_each(|suite| suite.check_cuda_on_host().assert_complete());
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel() {
    suites().iter().for_each(Suite::check_nvrtc);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_agrees_with_the_interpreter() {
    suites().iter().for_each(|suite| suite.check_devices(&gpu_devices()).assert_complete());
}
