//! The programs in `programs/`. The CPU paths and the CUDA are each held to the interpreter, on the same rows.

use rowjet_conformance::{Suite, cpu_devices, gpu_devices};

fn suite() -> Suite {
    include!(concat!(env!("OUT_DIR"), "/shipped_suite.rs"))
}

#[test]
fn compiled_rust_agrees_with_the_interpreter() {
    suite().check_devices(&cpu_devices());
}

#[test]
fn values_are_the_same_at_every_order() {
    suite().check_value_at_every_order();
}

#[test]
#[ignore = "needs g++"]
fn cuda_on_the_host_agrees_with_the_interpreter() {
    suite().check_cuda_on_host();
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel() {
    suite().check_nvrtc();
    let private = [
        ("cg.rs", include_str!("../../../programs/cg.rs")),
        ("solver.rs", include_str!("../../../programs/cg/solver.rs")),
        ("index.rs", include_str!("../../../programs/cells/index.rs")),
    ];
    Suite::new(&private, Vec::new()).check_nvrtc();
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_agrees_with_the_interpreter() {
    suite().check_devices(&gpu_devices());
}
