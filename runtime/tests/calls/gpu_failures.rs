//! What happens when the GPU lets a call down.

use rowjet_runtime::cudarc::driver::CudaContext;
use rowjet_runtime::{Device, DeviceArray, Error, NoGpu, Policy};
use rowjet_test_support::{cpu_with_threads, gpu, gpu_builder};

use crate::gpu::turn;
use crate::kernels::*;
use crate::process::alone;

#[test]
#[ignore = "needs a GPU"]
fn arrays_of_another_context_or_under_off_are_refused() {
    let _turn = turn();
    let device = gpu();
    let other = Device::from_stream(CudaContext::new_non_primary(0, 0).unwrap().default_stream()).unwrap();
    let foreign = other.upload(&[1.0]).unwrap();
    assert_eq!(axpy(&other, &foreign, 1.0).unwrap()[0], 1001.0);
    assert!(matches!(axpy(&device, 1.0, &foreign), Err(Error::ForeignArray { operand: "b", .. })));
    assert_eq!(axpy(&cpu_with_threads(1), &foreign, 1.0).unwrap_err(), Error::NoGpu { cause: NoGpu::PolicyOff });
    assert!(matches!(
        gpu_builder().gpu(999).build(),
        Err(Error::NoGpu { cause: NoGpu::NoSuchGpu { ordinal: 999, .. } })
    ));
    drop((foreign, other));
    assert_eq!(axpy(&device, 1.0, 1.0).unwrap()[[]], 1001.0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_full_gpu_is_an_error_and_later_calls_work() {
    let _turn = turn();
    alone(&[], || {
        let (device, a) = (&gpu_builder().chunk_bytes(1 << 30).build().unwrap(), vec![1.0; 1 << 24]);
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
