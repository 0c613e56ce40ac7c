//! Other people's machines, by way of a mock driver and mock NVRTCs. Each test runs in processes that load those.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use rowjet_runtime::__private::{Call, Kernel, Plan, Step, view, view_mut};
use rowjet_runtime::cudarc::driver::result::ctx;
use rowjet_runtime::cudarc::driver::sys::CUcontext;
use rowjet_runtime::{Device, DeviceArray, Error, NoGpu, Placement, Policy, Version, add_nvrtc_folder, devices};

use crate::kernels::*;
use crate::process::alone;

/// The driver, and NVRTC as it is installed from CUDA 11's toolkit and from the wheels of 12 and 13.
const LIBRARIES: [&str; 4] = [
    "driver/libcuda.so",
    "v11.8/lib64/libnvrtc.so.11.2",
    "v12.9/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
    "v13.0/nvidia/cu13/lib/libnvrtc.so.13",
];

const WHEEL_12: &str = "v12.9/lib/python3.12/site-packages";

/// The folder that has the libraries. A child is told of it, and the first process builds it.
fn mocks() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| std::env::var_os("MOCK_FOLDER").map_or_else(build, PathBuf::from))
}

fn build() -> PathBuf {
    // The program's own folder is there wherever the tests have been copied to.
    let folder = std::env::current_exe().unwrap().with_extension("mocks");
    let _ = fs::remove_dir_all(&folder);
    let files = LIBRARIES.map(|library| folder.join(library));
    files.iter().for_each(|file| fs::create_dir_all(file.parent().unwrap()).unwrap());
    let source = folder.join("mock.rs");
    fs::write(&source, include_str!("library.rs")).unwrap();
    let flags = ["--edition=2024", "--crate-type=cdylib", "-Cstrip=symbols", "-o"];
    assert!(Command::new("rustc").args(flags).arg(&files[0]).arg(source).status().unwrap().success());
    files[1..].iter().for_each(|file| _ = fs::copy(&files[0], file).unwrap());
    folder
}

/// A list of some folders among the mocks.
fn folders(names: &[&str]) -> String {
    names.iter().map(|name| mocks().join(name).display().to_string()).collect::<Vec<_>>().join(":")
}

/// Runs `body` in a process that has the mock driver, an empty cache, NVRTC 13 alone, and then these variables.
///
/// Every process that this call starts runs the first `body` that reaches it, so it must not be called in a loop.
#[track_caller]
fn on_mock(variables: &[(&str, &str)], body: impl FnOnce()) {
    let (_cache, cache) = crate::process::scratch();
    let defaults = [
        ("MOCK_FOLDER", &*mocks().display().to_string()),
        ("LD_LIBRARY_PATH", &folders(&["driver"])),
        ("ROWJET_NVRTC", &folders(&["v13.0"])),
        ("ROWJET_CACHE_DIR", &cache),
        ("ROWJET_KERNEL_FORMAT", ""),
    ];
    alone(&[&defaults, variables].concat(), body);
}

/// A call that is said to cost so much that `Auto` wants the GPU for it at once. On the CPU its result is checked.
fn costly_call(device: &Device) -> Result<Placement, Error> {
    static COSTLY: Kernel = Kernel { cost: 1 << 32, checks: &[], ..AXPY };
    static STEPS: [Step; 1] = [Step::Compute(&COSTLY)];
    let a = vec![1.0; 20_000];
    let mut value = vec![0.0; a.len()];
    let mut inputs = [view::<f64, _>(&a), view::<f64, _>(&a)];
    let uniforms = [2_f64.to_bits()];
    // SAFETY: it is `AXPY` in all that it accesses.
    let call = Call::new(unsafe { Plan::new(&STEPS) }, &mut inputs, &[], &uniforms)?;
    let placement = call.run(device, &mut [view_mut::<f64, _>(&mut value)])?;
    assert!(placement.is_gpu() || value.iter().all(|&value| value == 3.0));
    Ok(placement)
}

fn auto() -> Device {
    Device::new(Policy::Auto).unwrap()
}

fn required() -> Device {
    Device::new(Policy::Required).unwrap()
}

#[test]
fn auto_uses_the_cpu_if_the_gpu_cannot_start_the_work() {
    on_mock(&[], || assert!(costly_call(&auto()).unwrap().is_gpu()));
    let falls_back = || {
        let device = auto();
        (0..2).for_each(|_| assert!(!costly_call(&device).unwrap().is_gpu()));
        assert!(Device::new(Policy::Required).and_then(|device| costly_call(&device)).is_err());
    };
    on_mock(&[("MOCK_DRIVER", "10020")], falls_back);
    on_mock(&[("MOCK_GPU", "35")], falls_back);
    on_mock(&[("MOCK_FAIL", "cuDevicePrimaryCtxRetain:2")], falls_back);
    on_mock(&[("MOCK_FAIL", "cuModuleLoadDataEx:3")], falls_back);
    on_mock(&[("MOCK_FAIL", "cuModuleLoadDataEx:222")], falls_back);
    on_mock(&[("MOCK_FAIL", "cuMemAlloc_v2:2")], falls_back);
    on_mock(&[("MOCK_FAIL", "cuMemHostAlloc:2")], falls_back);
    on_mock(&[("MOCK_FAIL", "cuLaunchKernel:1")], falls_back);
    on_mock(&[("MOCK_FAIL", "cuStreamSynchronize:700")], || {
        assert!(matches!(costly_call(&auto()), Err(Error::GpuFault { .. })));
    });
}

#[test]
fn an_unknown_code_is_an_error() {
    on_mock(&[("MOCK_FAIL", "cuInit:919")], || assert!(devices().to_string().contains("did not start: code 919")));
    on_mock(&[("MOCK_FAIL", "cuLaunchKernel:47")], || {
        assert!(costly_call(&required()).unwrap_err().to_string().ends_with("code 47"));
    });
}

#[test]
fn the_callers_context_is_put_back() {
    on_mock(&[], || {
        devices();
        // That of the second GPU, and none.
        for callers in [0x101, 0].map(|address| address as CUcontext) {
            // SAFETY: the mock only remembers it.
            unsafe { ctx::set_current(callers) }.unwrap();
            let check = |after: &str| assert_eq!(ctx::get_current().unwrap().unwrap_or_default(), callers, "{after}");
            let device = required();
            check("opening");
            let mut array = device.upload::<f64>(&[1.0, 2.0]).unwrap();
            let zeros = DeviceArray::<f64>::zeros(&device, &[2]).unwrap();
            check("allocating");
            assert_eq!(array.to_host().unwrap().as_slice(), Some(&[1.0, 2.0][..]));
            check("downloading");
            assert!(costly_call(&auto()).unwrap().is_gpu());
            check("a call on host data");
            device.deferred(|device| axpy_into(device, &zeros, &zeros, &mut array)).unwrap();
            check("a deferred call");

            // With a second stream, cudarc calls the driver whenever a slice is borrowed.
            let stream = device.stream().unwrap().context().new_stream().unwrap();
            // SAFETY: as above.
            unsafe { ctx::set_current(callers) }.unwrap();
            let second = Device::from_stream(stream).unwrap();
            axpy_into(&second, &zeros, &zeros, &mut array).unwrap();
            check("a call on another stream");
            drop((second, device, array, zeros));
            check("dropping");
        }
    });
}

#[test]
fn an_array_that_was_lent_waits_for_every_stream() {
    on_mock(&[], || {
        let device = required();
        // SAFETY: the mock has this function.
        let waits = || unsafe {
            let mock = libloading::Library::new("libcuda.so").unwrap();
            mock.get::<extern "C" fn() -> usize>("mock_context_waits").unwrap()()
        };
        let mut array = device.upload::<f64>(&[1.0]).unwrap();
        array.as_cuda_slice();
        array.to_host().unwrap();
        assert_eq!(waits(), 0);
        array.view_mut();
        assert_eq!(waits(), 1);
        array.as_cuda_view_mut();
        (0..2).for_each(|_| drop(array.to_host().unwrap()));
        assert_eq!(waits(), 2);
        array.as_cuda_slice();
        drop(array);
        assert_eq!(waits(), 3);
    });
}

#[test]
fn a_forked_child_never_calls_the_driver() {
    on_mock(&[], || {
        let device = required();
        let streaming = auto();
        let array = device.upload::<f64>(&[1.0]).unwrap();
        assert!(costly_call(&streaming).unwrap().is_gpu());
        // SAFETY: the child ends without returning to the harness.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let forked = Some(Error::NoGpu { cause: NoGpu::Forked });
            let errors = [
                costly_call(&device).err(),
                array.to_host().err(),
                axpy(&streaming, &array, 1.0).err(),
                Device::new(Policy::Required).err(),
                devices().driver.err().map(Error::from),
            ];
            let uses_the_cpu = costly_call(&streaming).is_ok_and(|placement| !placement.is_gpu());
            drop((array, device, streaming));
            // SAFETY: it only ends the process.
            unsafe { libc::_exit(if uses_the_cpu && errors.iter().all(|error| *error == forked) { 7 } else { 1 }) };
        }
        let mut status = 0;
        // SAFETY: it writes only the status.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == 7, "{status}");
    });
}

#[test]
fn the_first_nvrtc_that_suits_is_taken() {
    let finds = |major, minor| {
        move || {
            assert_eq!(devices().nvrtc, Ok(Version { major, minor }));
            costly_call(&required()).unwrap();
        }
    };
    let all = ("ROWJET_NVRTC", &*folders(&["v13.0", WHEEL_12, "v11.8"]));
    on_mock(&[all], finds(13, 0));
    on_mock(&[all, ("MOCK_DRIVER", "12040")], finds(12, 9));
    on_mock(&[all, ("MOCK_GPU", "70")], finds(12, 9));
    on_mock(&[all, ("MOCK_GPU", "103")], finds(12, 9));
    on_mock(&[all, ("MOCK_GPU", "61")], finds(11, 8));

    let unset = ("ROWJET_NVRTC", "");
    let search_path = folders(&["driver", "v11.8/lib64", "v13.0/nvidia/cu13/lib"]);
    on_mock(&[unset, ("LD_LIBRARY_PATH", &search_path), ("MOCK_GPU", "120")], finds(13, 0));
    on_mock(&[unset, ("VIRTUAL_ENV", &folders(&["v12.9"]))], finds(12, 9));
    on_mock(&[unset], || {
        add_nvrtc_folder(mocks().join(WHEEL_12));
        finds(12, 9)();
    });
}

#[test]
fn the_report_says_which_nvrtc_to_install() {
    let advises = |fault: &'static str, package: &'static str| {
        move || {
            let report = devices().to_string();
            assert!(report.contains(fault) && report.contains(&format!("`pip install {package}`")), "{report}");
            assert!(matches!(required().check_gpu_compiler(), Err(Error::NoNvrtc { .. })));
        }
    };
    on_mock(&[("MOCK_DRIVER", "12040")], advises("too new for a CUDA 12.4 driver", "nvidia-cuda-nvrtc-cu12"));
    on_mock(&[("MOCK_DRIVER", "11080")], advises("too new for a CUDA 11.8 driver", "nvidia-cuda-nvrtc-cu11"));
    on_mock(&[("MOCK_GPU", "70")], advises("compute capability 7.0", "nvidia-cuda-nvrtc-cu12"));
    on_mock(&[("ROWJET_NVRTC", &folders(&["v11.8"]))], advises("compute capability 9.0", "nvidia-cuda-nvrtc~=13.0"));
}

#[test]
fn the_choice_is_cached_until_another_nvrtc_is_installed() {
    let (folder, path) = crate::process::scratch();
    let variables = [("ROWJET_CACHE_DIR", &*path), ("ROWJET_NVRTC", &format!("{path}/v12.9:{}", folders(&["v13.0"])))];
    let loaded = || {
        costly_call(&required()).unwrap();
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        ["libnvrtc.so.12", "libnvrtc.so.13"].map(|name| maps.contains(name))
    };
    on_mock(&variables, || assert_eq!(loaded(), [false, true]));
    on_mock(&variables, || assert_eq!(loaded(), [false, false]));
    if folder.is_some() {
        fs::create_dir(format!("{path}/v12.9")).unwrap();
        fs::copy(mocks().join(LIBRARIES[0]), format!("{path}/v12.9/libnvrtc.so.12")).unwrap();
    }
    on_mock(&variables, || assert_eq!(loaded(), [true, false]));
}
