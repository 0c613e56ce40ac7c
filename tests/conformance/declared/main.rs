//! Declarations written as a user would write them, used through their generated interface.

mod control;
mod numbers;
mod orders;
mod shapes;

use rowjet_conformance::{Suite, cpu_devices, gpu_devices};
use rowjet_runtime::Error;
use rowjet_test_support::cpu;

#[deny(warnings)]
mod generated {
    rowjet_runtime::include_programs!("declared");
}

/// The same files as plain Rust.
#[allow(non_snake_case, clippy::all)]
mod written {
    pub mod control;
    pub mod helpers;
    pub mod names;
    pub mod numbers;
    pub mod operands;
    pub mod orders;
    pub mod shapes;

    pub use rowjet_runtime::half::{bf16, f16};
    pub use {control::*, names::*, numbers::*, operands::*, orders::*, shapes::*};
    use {helpers::Point, rowjet_conformance::fields};

    fields!(Point { x, y });
    fields!(Knot { at, degree });
    fields!(Moments { mean, positive, powers });
    fields!(Error { r#type, out, zeros });
}

fn suite() -> Suite {
    use written::{bf16, f16};
    include!(concat!(env!("OUT_DIR"), "/declared_suite.rs"))
}

#[track_caller]
fn assert_close(got: f64, want: f64) {
    assert!((got - want).abs() <= 1e-12 * want.abs(), "{got:e} is not {want:e}");
}

#[track_caller]
fn refusal<T>(result: Result<T, Error>) -> (u64, &'static str) {
    match result {
        Err(Error::Refused { row, message, .. }) => (row, message),
        other => panic!("not refused: {:?}", other.err()),
    }
}

#[test]
fn values_agree_with_rustc() {
    // These call functions whose last bits are the platform's own.
    suite().check_against_rustc(|name| !["polar", "ridge"].contains(&name), Some(1e-14));
}

#[test]
fn values_are_the_same_at_every_order() {
    suite().check_value_at_every_order();
}

#[test]
fn compiled_rust_agrees_with_the_interpreter() {
    suite().check_devices(&cpu_devices()).assert_complete();
}

/// The random programs reach a GPU in that way, so it is checked where there is none.
#[test]
fn plans_for_the_gpu_alone_match_the_generated_ones() {
    suite().check_plans_for_gpu_only();
}

#[test]
#[ignore = "needs g++"]
fn cuda_on_the_host_agrees_with_the_interpreter() {
    suite().check_cuda_on_host().assert_complete();
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel() {
    suite().check_nvrtc();
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_agrees_with_the_interpreter() {
    suite().check_devices(&gpu_devices()).assert_complete();
}

#[test]
fn the_interface_keeps_the_declared_names() -> Result<(), Error> {
    use generated::{awkward_message, dichte_ä, kernels, r#match};
    let inputs = r#match::Inputs { double: [2.0], r#fn: 3.0, template: 5.0, threadIdx: 8.0, __global__: 4, _x: 1.0 };
    let out = inputs.order2(&cpu())?;
    assert_eq!((out.r#type[0], out.out[0], out.zeros[0], out.hessian(1, 0, 1)[0]), (60.0, 42.0, 4, 7.0));
    assert_eq!((r#match::VARIABLES, r#match::OUTPUTS), (["double", "fn"], ["type", "out"]));
    let out = dichte_ä::Inputs { σ: [2.0], μ: 3.0, größe: 5.0, 数: [0.0; 7] }.order1(&cpu())?;
    assert_eq!((out.value[0], out.gradient(0)[0], dichte_ä::VARIABLES), (67.0, 60.0, ["σ", "größe"]));
    // The directions are called `u` and `v` too. The quartic part is 3·7·u²v².
    let inputs =
        kernels::Inputs { u: [9.0], v: 9.0, words: 1.0, uniforms: 2.0, lane: 3.0, device: 4.0, call: 0.0, N: 0.0 };
    assert_eq!(inputs.fourth_contracted(&cpu(), [1.0, 0.0], [0.0, 1.0])?.matrix(0, 1)[0], 84.0);
    assert_eq!(refusal(awkward_message::row::order0(0.0)).1, "a \"quote\"#, a \\, {braces}, */ /*@name*/ %d and é\n");
    Ok(())
}
