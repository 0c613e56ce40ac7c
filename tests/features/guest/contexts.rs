//! Sharing a real GPU with the caller's own contexts and streams. The runtime's mock driver covers more cases.

use rowjet_runtime::cudarc::driver::{CudaContext, result};
use rowjet_runtime::{Binding, Error, NoGpu, Reduce};
use rowjet_test_support::gpu;

use crate::{same, slow};

#[test]
#[ignore = "needs a GPU"]
fn the_callers_context_stays_current() {
    let callers = CudaContext::new_non_primary(0, 0).unwrap();
    let assert_current = || assert_eq!(result::ctx::get_current().unwrap(), Some(callers.cu_ctx()));
    assert_current();
    let device = gpu();
    let x = device.upload::<f64>(&[1.0, 2.0]).unwrap();
    assert_eq!(same::Inputs { x: &x }.order0_reduced::<f64>(&device, Reduce::SUM).unwrap().value[[]], 3.0);
    assert_current();
    let model = slow::Bindings { x: Binding::free(0).offset(x), steps: 0 }.model().unwrap();
    assert_eq!(model.order0(&device, &[1.0]).unwrap().value, 5.0);
    assert_current();
    drop((model, device));
    assert_current();
}

#[test]
#[ignore = "needs a GPU"]
fn a_large_write_from_a_second_context_is_waited_for() {
    let device = gpu();
    let rows = 1 << 28;
    let mut x = rowjet_runtime::DeviceArray::<i32>::zeros(&device, &[rows]).unwrap();
    let greatest =
        |x: &_| same::Inputs::<&rowjet_runtime::DeviceArray<i32>> { x }.order0_reduced::<i32>(&device, Reduce::MAX);
    assert_eq!(greatest(&x).unwrap().value[[]], 0);
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    let ones = stream.clone_htod(&[1; 16]).unwrap();
    let mut lent = x.as_cuda_view_mut();
    // These keep the stream busy for far longer than the reduction takes.
    (0..50).for_each(|_| stream.memset_zeros(&mut lent).unwrap());
    stream.memcpy_dtod(&ones, &mut lent.slice_mut(..16)).unwrap();
    assert_eq!(greatest(&x).unwrap().value[[]], 1);
}

#[test]
#[ignore = "needs a GPU"]
#[cfg(target_os = "linux")]
fn a_forked_child_is_told_that_it_has_no_gpu() {
    let device = gpu();
    let x = device.upload::<f64>(&[1.0]).unwrap();
    crate::fork::in_child(|| assert_eq!(x.to_host().unwrap_err(), Error::NoGpu { cause: NoGpu::Forked }));
    assert_eq!(x.to_host().unwrap()[0], 1.0);
}
