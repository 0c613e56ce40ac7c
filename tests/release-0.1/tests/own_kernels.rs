//! docs/own-kernels.md: the CUDA header, and templates.

use std::fmt::Debug;

use rowjet_runtime::cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use rowjet_runtime::{CudaTemplate, Device, Error, Input, KernelArgument, Launch, Output, Placement};

use crate::more::{SLOPES_CU, cubic};
use crate::{Outcome, assert_all_close, cpu, gpu};

implements!(CudaTemplate: Debug + Send + Sync);
implements!(KernelArgument<'static>: Debug);
implements!(Launch: Copy + Debug + Eq + Send + Sync);

const HEADER: &str = include_str!(concat!(env!("OUT_DIR"), "/more.cuh"));
const ROWS: usize = 2;

/// Both arrays have `ROWS` contiguous numbers.
fn slopes(
    device: &Device,
    launch: Launch,
    x: &impl Input<f64>,
    slope: &mut impl Output<f64>,
) -> Result<Placement, Error> {
    let arguments: [KernelArgument<'_>; 4] = [
        KernelArgument::value(ROWS as i32),
        KernelArgument::input(x),
        KernelArgument::output(slope),
        KernelArgument::status(),
    ];
    // SAFETY: the kernel touches only the first `ROWS` numbers of each array.
    unsafe { SLOPES_CU.launch(device, "slopes", launch, arguments) }
}

fn ptx(parts: &[&str]) -> String {
    let options = CompileOptions { options: vec!["--std=c++14".into()], ..CompileOptions::default() };
    compile_ptx_with_opts(parts.join("\n"), options).unwrap().to_src()
}

#[test]
fn a_template_is_a_static_that_needs_a_gpu() -> Outcome {
    let template: &'static CudaTemplate = &SLOPES_CU;
    let source: &'static str = template.source();
    assert!(source.contains("void slopes("));
    let outcome = slopes(&cpu(), Launch::rows(ROWS), &[0.0; ROWS], &mut [0.0; ROWS]);
    assert!(matches!(outcome, Err(Error::NoGpu { .. })), "{outcome:?}");
    assert_eq!(cubic::row::order0(1.0, 1.0)?.value, 16.0);
    Ok(())
}

#[test]
fn launches_can_be_spelled_in_three_ways() {
    assert_eq!(Launch::rows(257), Launch::new(2, 256));
    assert_eq!(Launch::new(2, 32), Launch::grid([2, 1, 1], [32, 1, 1]));
    assert_ne!(Launch::new(2, 32), Launch::new(2, 32).shared_bytes(64));
}

#[test]
#[ignore = "needs NVRTC"]
fn the_header_keeps_its_names_and_signatures() {
    assert!(ptx(&[HEADER, HEADER, include_str!("../cuda/signatures.cu")]).contains(".entry accessors"));
}

#[test]
#[ignore = "needs NVRTC"]
fn the_header_takes_another_namespace() {
    let kernel = r#"extern "C" __global__ void renamed(double* x) { *x = mine::cubic::order0(*x, 1.0).value; }"#;
    assert!(ptx(&["#define ROWJET_NAMESPACE mine", HEADER, kernel]).contains(".entry renamed"));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_template_has_its_program_and_a_status() {
    assert!(ptx(&[SLOPES_CU.source()]).contains(".entry slopes"));
}

#[test]
#[ignore = "needs a GPU"]
fn a_template_is_launched() -> Outcome {
    let device = gpu();
    let x = device.upload::<f64>(&[0.0, 1.0])?;
    let mut slope = device.upload::<f64>(&[0.0; ROWS])?;
    assert!(slopes(&device, Launch::rows(ROWS), &x, &mut slope)?.is_gpu());
    assert_all_close(&slope.to_host()?, &[4.0, 32.0]);

    let negative = device.upload::<f64>(&[0.0, -1.0])?;
    let outcome = slopes(&device, Launch::new(1, 32), &negative, &mut slope);
    assert!(matches!(outcome, Err(Error::Refused { row: 1, message: "x is negative", .. })), "{outcome:?}");
    let outcome = slopes(&device, Launch::rows(ROWS), &[0.0; ROWS], &mut slope);
    assert!(matches!(outcome, Err(Error::HostArgument { .. })), "{outcome:?}");
    Ok(())
}
