//! Going without NVRTC.

use rowjet_runtime::{Error, KernelFormat, devices};
use rowjet_test_support::{gpu, gpu_builder};

use crate::gpu::turn;
use crate::kernels::*;
use crate::process::alone;

/// Runs `body` where NVRTC is not to be found.
#[track_caller]
fn without_nvrtc(body: impl FnOnce()) {
    alone(&[("ROWJET_NVRTC", "/dev/null")], body);
}

#[test]
fn a_missing_nvrtc_is_an_error_that_says_how_to_get_it() {
    without_nvrtc(|| {
        assert!(matches!(rowjet_runtime::__private::compile_cuda("", "sm_90"), Err(Error::NoNvrtc { .. })));
        assert!(devices().to_string().contains("pip install nvidia-cuda-nvrtc"));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn without_nvrtc_ptx_is_used() {
    let _turn = turn();
    without_nvrtc(|| {
        let (device, insistent) = (gpu(), gpu_builder().kernel_format(KernelFormat::Cuda).build().unwrap());
        assert!(not_into(&device, true, false).unwrap().to_string().ends_with(", PTX)"));
        assert!(matches!(axpy(&device, 1.0, 1.0), Err(Error::NoNvrtc { kernel: "axpy", .. })));
        assert!(matches!(not_into(&insistent, true, false), Err(Error::NoNvrtc { .. })));
    });
}
