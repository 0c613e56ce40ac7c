//! Declarations with a byte order mark, CRLF and names outside ASCII, in a path with spaces, through a build script.

use rowjet_codegen::{Declarations, Target};

pub mod generated {
    rowjet_runtime::include_programs!("saved programs");
}

use generated::größe;

const SAVED: &str = include_str!("saved files/größe 1.rs");
const MESSAGE: &str = "重み darf nicht\nnegativ sein??/";

#[test]
fn the_code_is_that_of_the_clean_file() {
    let clean = SAVED.strip_prefix('\u{feff}').unwrap().replace("\r\n", "\n");
    assert!(SAVED.contains("\r\n"), "the checkout has changed the file's line ends");
    let clean = Declarations::parse([("clean.rs", clean)]).unwrap();
    assert!(include_str!(concat!(env!("OUT_DIR"), "/saved programs.rs")).starts_with(&clean.emit(Target::Rust)));
    assert_eq!(include_str!(concat!(env!("OUT_DIR"), "/saved programs.cuh")), clean.emit(Target::CudaHeader));
}

#[test]
fn names_and_messages_are_kept() {
    let out = größe::row::order2(1.5, 0.5, 3.0).unwrap();
    assert_eq!((out.größe, out.jacobian(0, 1)), (3.0, -6.0));
    assert!((out.new - std::f64::consts::E).abs() < 1e-15);
    assert_eq!(größe::VARIABLES, ["η", "θ"]);
    assert!(größe::row::order0(0.0, 0.0, -1.0).unwrap_err().to_string().ends_with(MESSAGE));
    assert_eq!(größe::Inputs { η: [1.5, -0.3], θ: 0.5, 重み: 3.0 }.check().unwrap().unconfirmed(), 0);
}

#[test]
#[cfg(feature = "cuda")]
#[ignore = "needs NVRTC"]
fn their_cuda_compiles() {
    use rowjet_runtime::__private::{Compiled, compile_cuda};
    let code = &größe::kernels::order2::Code::kernel().cuda;
    compile_cuda(&(code.common.text() + &code.map.as_ref().unwrap().contiguous.source.text()), "sm_90").unwrap();
    compile_cuda(generated::GR_E_1_CU.source(), "sm_90").unwrap();
}

#[test]
#[cfg(feature = "cuda")]
#[ignore = "needs a GPU"]
fn they_run_on_a_gpu() {
    use rowjet_runtime::{Error, KernelArgument as Argument, Launch};
    let device = rowjet_test_support::gpu();
    assert!(größe::Inputs { η: 1.5, θ: 0.5, 重み: 3.0 }.check().unwrap().placements().iter().any(|at| at.is_gpu()));
    let mut out = device.upload(&[0.0_f64]).unwrap();
    let mut launch = |weight: f64| {
        let arguments = [Argument::value(weight), Argument::output(&mut out), Argument::status()];
        // SAFETY: one thread writes one number.
        unsafe { generated::GR_E_1_CU.launch(&device, "size", Launch::new(1, 1), arguments) }
    };
    assert_eq!(launch(-1.0), Err(Error::Refused { kernel: "size", row: 0, message: MESSAGE }));
    launch(3.0).unwrap();
    assert_eq!(out.to_host().unwrap()[0], 3.0 + größe::row::order0(1.5, 0.5, 3.0).unwrap().new);
}
