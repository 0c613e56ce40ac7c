//! What happens when the GPU, its compiler or its cache lets a call down.

use std::fs;

use rowjet_runtime::cudarc::driver::CudaContext;
use rowjet_runtime::{Device, DeviceArray, Error, KernelFormat, NoGpu, Policy, devices};

use crate::cpu::cpu;
use crate::gpu::{gpu, turn};
use crate::kernels::*;
use crate::process::{alone, scratch};

#[test]
#[ignore = "needs a GPU"]
fn arrays_of_another_context_or_under_off_are_refused() {
    let _turn = turn();
    let device = gpu().build().unwrap();
    let other = Device::from_stream(CudaContext::new_non_primary(0, 0).unwrap().default_stream()).unwrap();
    let foreign = other.upload(&[1.0]).unwrap();
    assert_eq!(axpy(&other, &foreign, 1.0).unwrap()[0], 1001.0);
    assert!(matches!(axpy(&device, 1.0, &foreign), Err(Error::ForeignArray { operand: "b", .. })));
    assert_eq!(axpy(&cpu(1), &foreign, 1.0).unwrap_err(), Error::NoGpu { cause: NoGpu::PolicyOff });
    assert!(matches!(gpu().gpu(999).build(), Err(Error::NoGpu { cause: NoGpu::NoSuchGpu { ordinal: 999, .. } })));
    drop((foreign, other));
    assert_eq!(axpy(&device, 1.0, 1.0).unwrap()[[]], 1001.0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_full_gpu_is_an_error_and_later_calls_work() {
    let _turn = turn();
    alone(&[], || {
        let (device, a) = (&gpu().chunk_bytes(1 << 30).build().unwrap(), vec![1.0; 1 << 24]);
        axpy(device, 1.0, 1.0).unwrap();
        assert!(matches!(DeviceArray::<u8>::zeros(device, &[1 << 44]), Err(Error::GpuOutOfMemory { .. })));
        let mut held = Vec::new();
        for bytes in [4 << 30, 64 << 20] {
            held.extend(std::iter::from_fn(|| DeviceArray::<u8>::zeros(device, &[bytes]).ok()));
        }
        assert!(matches!(axpy(device, &a, &a), Err(Error::GpuOutOfMemory { .. })));
        // This thread has never touched the GPU.
        std::thread::spawn(|| drop(held)).join().unwrap();
        assert!(axpy(device, &a, &a).unwrap().iter().all(|&value| value == 1001.0));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_fault_is_remembered_and_never_retried_on_the_cpu() {
    let _turn = turn();
    alone(&[("ROWJET_KERNEL_FORMAT", "ptx")], || {
        let device = &Device::new(Policy::Auto).unwrap();
        let mask = device.upload::<u8>(&[0_u8; 4]).unwrap();
        let mut value = [9_u8; 4];
        let fault = not_into(device, mask.view().invert_axis(0).unwrap(), &mut value).unwrap_err();
        assert!(matches!(fault, Error::GpuFault { .. }), "{fault}");
        assert_eq!(not_into(device, &mask, &mut value).unwrap_err(), fault);
        assert_eq!(mask.to_host().unwrap_err(), fault);
        assert_eq!(Device::new(Policy::Required).unwrap_err(), fault);
        assert_eq!(value, [9; 4]);
    });
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs a GPU"]
fn the_disk_cache_spares_nvrtc_and_heals() {
    let _turn = turn();
    let (_directory, path) = scratch();
    let cache = [("ROWJET_CACHE_DIR", &*path)];
    let call_loads_nvrtc = || {
        assert_eq!(axpy(&gpu().kernel_format(KernelFormat::Cuda).build().unwrap(), 1.0, 1.0).unwrap()[[]], 1001.0);
        fs::read_to_string("/proc/self/maps").unwrap().contains("libnvrtc")
    };
    alone(&cache, || assert!(call_loads_nvrtc()));
    alone(&cache, || assert!(!call_loads_nvrtc()));
    for file in fs::read_dir(&path).into_iter().flatten().map(|file| file.unwrap().path()) {
        let whole = fs::read(&file).unwrap();
        fs::write(file, &whole[..whole.len() - 1]).unwrap();
    }
    alone(&cache, || assert!(call_loads_nvrtc()));
    alone(&cache, || assert!(!call_loads_nvrtc()));
    alone(&[("ROWJET_CACHE_DIR", "/dev/null/unwritable")], || assert!(call_loads_nvrtc()));
}

/// Runs `body` where the loader finds only empty files under NVRTC's names.
#[cfg(target_os = "linux")]
#[track_caller]
fn without_nvrtc(body: impl FnOnce()) {
    let (directory, path) = scratch();
    for suffix in ["", ".11", ".12", ".13"].into_iter().filter(|_| directory.is_some()) {
        fs::write(format!("{path}/libnvrtc.so{suffix}"), "").unwrap();
    }
    let search_path = format!("{path}:{}", std::env::var("LD_LIBRARY_PATH").unwrap_or_default());
    alone(&[("LD_LIBRARY_PATH", &search_path)], body);
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_nvrtc_is_an_error_that_says_how_to_get_it() {
    without_nvrtc(|| {
        assert!(matches!(rowjet_runtime::__private::compile_cuda("", "sm_90"), Err(Error::NoNvrtc { .. })));
        assert!(devices().to_string().contains("pip install nvidia-cuda-nvrtc"));
    });
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs a GPU"]
fn without_nvrtc_ptx_is_used() {
    let _turn = turn();
    without_nvrtc(|| {
        let (device, insistent) = (gpu().build().unwrap(), gpu().kernel_format(KernelFormat::Cuda).build().unwrap());
        assert!(not_into(&device, true, false).unwrap().to_string().ends_with(", PTX)"));
        assert!(matches!(axpy(&device, 1.0, 1.0), Err(Error::NoNvrtc { kernel: "axpy", .. })));
        assert!(matches!(not_into(&insistent, true, false), Err(Error::NoNvrtc { .. })));
    });
}
