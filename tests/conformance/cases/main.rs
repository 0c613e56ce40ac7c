//! The cases of `tests/data/derivatives.json`, through compiled Rust and on the GPU.

use rowjet_codegen::{Kernel, Number};
use rowjet_conformance::{Batch, Suite, TestDevice, cpu_devices, gpu_devices};
use rowjet_runtime::Error;
use rowjet_test_support::cases::{self, Case};

mod generated {
    rowjet_runtime::include_programs!("cases");
}

fn suite() -> Suite {
    include!(concat!(env!("OUT_DIR"), "/cases_suite.rs"))
}

fn arguments(case: &Case, kernel: &Kernel) -> Vec<f64> {
    kernel.arguments().iter().map(|argument| case.input(argument.field().name())).collect()
}

/// Holds a kernel's numbers, the value first, to a case. An entry that has no column is zero.
fn check(case: &Case, kernel: &Kernel, numbers: &[f64], target: &str) {
    let entries = kernel.outputs().iter().flat_map(|output| output.entries().unwrap_or_default());
    let key = |variables: &[usize]| variables.iter().map(|&at| &*kernel.variables()[at]).collect::<Vec<_>>().join(",");
    let keys: Vec<String> = entries.map(|entry| key(entry.variables())).collect();
    let derivative = |wanted: &str| keys.iter().position(|key| key == wanted).map_or(0.0, |at| numbers[at + 1]);
    case.check(target, numbers[0], derivative);
}

fn check_on(devices: &[TestDevice]) {
    const ROWS: usize = 37;
    let suite = suite();
    let cases = cases::all();
    let compiled = suite.compiled();
    assert_eq!(cases.len(), suite.declarations.programs().len());
    for (case, program) in cases.iter().zip(suite.declarations.programs()) {
        let (kernel, code) =
            compiled.iter().find(|(kernel, _)| std::ptr::eq(*kernel, program.highest_order())).unwrap();
        let rows = vec![arguments(case, kernel).into_iter().map(|x| vec![Number::from(x)]).collect(); ROWS];
        let batch = Batch { rows, width: 1 };
        for device in devices {
            for row in code.run(kernel, device, &batch).unwrap() {
                check(
                    case,
                    kernel,
                    &row.concat().iter().map(|number| number.to_f64()).collect::<Vec<_>>(),
                    &device.name,
                );
            }
        }
    }
    suite.check_devices(devices).assert_complete();
}

#[test]
fn every_case_passes_on_every_cpu_path() {
    check_on(&cpu_devices());
}

#[test]
#[ignore = "needs a GPU"]
fn every_case_passes_on_the_gpu() {
    check_on(&gpu_devices());
}

#[test]
fn every_case_passes_through_its_one_row_function() -> Result<(), Error> {
    type OneRow = fn(&[f64]) -> Result<Vec<f64>, Error>;
    let functions: &[OneRow] = &include!(concat!(env!("OUT_DIR"), "/cases_one_row.rs"));
    for ((case, program), function) in cases::all().iter().zip(suite().declarations.programs()).zip(functions) {
        let kernel = program.highest_order();
        check(case, kernel, &function(&arguments(case, kernel))?, "one row");
    }
    Ok(())
}

#[test]
#[ignore = "needs g++"]
fn cuda_on_the_host_agrees_with_the_interpreter() {
    suite().check_cuda_on_host().assert_complete();
}
