//! Bad input gives a typed error that names the cause.

use rowjet_runtime::__private::host_output;
use rowjet_runtime::ndarray::{Array2, ArrayD, array};
use rowjet_runtime::{Device, DeviceArray, Error, NoGpu, Policy, devices, shaped};
use rowjet_test_support::cpu_with_threads;

use crate::kernels::*;
use crate::process::alone;

fn message<T: std::fmt::Debug>(result: Result<T, Error>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn wrong_shapes_are_shown() {
    let device = &cpu_with_threads(1);
    assert_eq!(
        message(axpy(device, [1.0; 3], [1.0; 4])),
        "axpy: `a` has batch shape [3] and `b` has [4], which do not broadcast"
    );
    assert_eq!(
        message(axpy(device, Array2::zeros((3, 0)), [1.0; 2])),
        "axpy: `a` has batch shape [3, 0] and `b` has [2], which do not broadcast"
    );
    assert_eq!(
        message(axpy_into(device, [1.0; 3], 1.0, [0.0; 4])),
        "axpy: the output `value` has shape [4], but the result has shape [3]"
    );
    assert_eq!(
        message(wide_into(device, [[1.0; 7]; 2], [[0.0; 2]], [[0.0; 12]; 2])),
        "wide: `x` has shape [2, 7], which must end in [8]"
    );
    assert_eq!(
        message(wide_into(device, [1.0; 8], [0.0; 2], [0.0; 12])),
        "wide: the table `table` has shape [2], but must be one axis of entries of shape [2]"
    );
    assert_eq!(
        message(shaped(&[0_u8; 5], &[2, 3])),
        "a buffer of 5 elements is too short for shape [2, 3], which has 6"
    );
}

#[test]
fn an_empty_batch_is_an_empty_result() {
    assert_eq!(axpy(&cpu_with_threads(2), Array2::zeros((3, 0)), -1.0).unwrap().shape(), [3, 0]);
}

#[test]
fn impossible_sizes_are_errors() {
    assert!(matches!(host_output::<f64>(&[1 << 40, 1 << 40], &[]), Err(Error::TooLarge { .. })));
    assert!(matches!(host_output::<f64>(&[1 << 60], &[3]), Err(Error::TooLarge { .. })));
    assert!(matches!(host_output::<f64>(&[0, usize::MAX], &[2]), Err(Error::TooLarge { .. })));
    assert!(matches!(host_output::<u8>(&[1 << 60], &[]), Err(Error::HostOutOfMemory { .. })));

    let one = array![[1.0_f32]];
    let (tall, wide) = (one.broadcast((1 << 40, 1)).unwrap(), one.broadcast((1, 1 << 40)).unwrap());
    assert!(matches!(count_less(&cpu_with_threads(1), tall, wide), Err(Error::TooLarge { .. })));

    let cube = ArrayD::<f32>::zeros(vec![2; 13]);
    assert_eq!(*count_less(&cpu_with_threads(1), &cube, 1.0).unwrap(), 1 << 13);
    assert!(matches!(count_less(&cpu_with_threads(1), &cube, cube.t()), Err(Error::TooManyAxes { .. })));
}

#[test]
fn the_environment_supplies_the_default_policy() {
    alone(&[("ROWJET_DEVICE", "off")], || assert_eq!(Device::from_env().unwrap().policy(), Policy::Off));
    alone(&[("ROWJET_DEVICE", "")], || assert_eq!(Device::from_env().unwrap().policy(), Policy::Auto));
    alone(&[("ROWJET_DEVICE", "gpu")], || {
        assert_eq!(message(Device::from_env()), "ROWJET_DEVICE is `gpu`, but must be off, auto or required");
        Device::new(Policy::Off).unwrap();
    });
    alone(&[("ROWJET_KERNEL_FORMAT", "sass")], || {
        assert!(matches!(Device::new(Policy::Off), Err(Error::InvalidSetting { name: "ROWJET_KERNEL_FORMAT", .. })));
    });
}

#[test]
fn without_a_gpu_required_fails_and_auto_uses_the_cpu() {
    alone(&[("CUDA_VISIBLE_DEVICES", "-1")], || {
        assert!(matches!(Device::new(Policy::Required), Err(Error::NoGpu { .. })));
        let auto = Device::builder().policy(Policy::Auto).threads(1).build().unwrap();
        assert!(matches!(DeviceArray::<f64>::zeros(&auto, &[1]), Err(Error::NoGpu { .. })));
        assert!(!axpy(&auto, vec![1.0; 12_000_000], 1.0).unwrap().placement().is_gpu());
        assert!(devices().to_string().contains("GPU:    none"));
    });
}

#[test]
fn off_has_no_resident_arrays() {
    assert_eq!(cpu_with_threads(1).upload(&[1.0]).unwrap_err(), Error::NoGpu { cause: NoGpu::PolicyOff });
}

#[test]
fn zero_threads_is_an_error() {
    assert_eq!(message(Device::builder().threads(0).build()), "threads is `0`, but must be at least 1");
}

/// Generated code never passes these, but a binding for another language could.
#[test]
fn arguments_that_do_not_match_the_kernel_are_refused() {
    use rowjet_runtime::__private::{Call, view, view_mut};

    let device = rowjet_runtime::Device::new(rowjet_runtime::Policy::Off).unwrap();
    let floats = [1.0_f64, 2.0];
    let same_size = [1_u64, 2];
    let run = |second, uniforms: &[u64], output| {
        Call::new(axpy_plan(), &mut [view::<f64, _>(&floats), second], &[], uniforms)?.run(&device, &mut [output])
    };
    let is_mismatch = |outcome| matches!(outcome, Err(Error::KernelMismatch { kernel: "axpy", .. }));
    let one = [2_f64.to_bits()];
    let mut outputs = [[0.0; 2]; 4];
    let [good, first, second, third] = outputs.each_mut().map(view_mut::<f64, _>);
    let mut integers = [0_u64; 2];

    run(view::<f64, _>(&floats), &one, good).unwrap();
    assert!(is_mismatch(run(view::<f64, _>(&floats), &[], first)));
    assert!(is_mismatch(run(view::<f64, _>(&floats), &[0, 0], second)));
    assert!(is_mismatch(run(view::<u64, _>(&same_size), &one, third)));
    assert!(is_mismatch(run(view::<f64, _>(&floats), &one, view_mut::<u64, _>(&mut integers))));
    assert!(Call::new(axpy_plan(), &mut [view::<f64, _>(&floats)], &[], &one).is_err());
    assert_eq!(outputs, [[3.0, 6.0], [0.0; 2], [0.0; 2], [0.0; 2]]);
}
