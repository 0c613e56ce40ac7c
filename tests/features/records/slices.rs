//! Slices of each row's own, in a program that is differentiated and reduced like any other.

use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_runtime::{Device, Error, Reduce};

use crate::{declarations, weighted};

on_every_device!(each_row_reads_its_own_or_the_shared_one, mistakes_are_named);

fn each_row_reads_its_own_or_the_shared_one(device: &Device) {
    let mut rng = fastrand::Rng::with_seed(3);
    for (rows, len) in [(0, 3), (5, 0), (1, 1), (1003, 11)] {
        let coefficients = Array2::from_shape_simple_fn((rows, len), || rng.f64());
        let x = Array1::from_shape_simple_fn(rows, || rng.f64());
        let weights = Vec::from_iter((0..=len).map(|_| rng.f32()));
        let inputs = weighted::Inputs { coefficients: &coefficients, x: &x, weights: &weights, shared: [0.5] };
        let out = inputs.order1(device).unwrap();
        for (row, own) in coefficients.rows().into_iter().enumerate() {
            let at = |x| declarations::weighted(&own.to_vec(), x, &weights, &[0.5]);
            assert_eq!(out.value[row], at(x[row]));
            assert!((out.gradient(0)[row] - (at(x[row] + 1e-6) - at(x[row] - 1e-6)) / 2e-6).abs() < 1e-7);
            let one = weighted::row::order1(&own.to_vec(), x[row], &weights, &[0.5]).unwrap();
            assert_eq!((one.value, one.gradient(0)), (out.value[row], out.gradient(0)[row]));
        }
        let greatest = out.value.fold(f64::NEG_INFINITY, |a, &b| a.max(b));
        assert_eq!(inputs.order1_reduced(device, Reduce::MAX).unwrap().value[[]], greatest);
        if rowjet_test_support::is_gpu(device) {
            for row_axes in [0, 1] {
                let coefficients = device.upload_columns(&coefficients, row_axes).unwrap();
                let x = device.upload(&x).unwrap();
                let resident =
                    weighted::Inputs { coefficients, x, weights: device.upload(&weights).unwrap(), shared: [0.5] };
                assert_eq!(*resident.order1(device).unwrap(), *out);
                assert_eq!(resident.order1_reduced(device, Reduce::MAX).unwrap().value[[]], greatest);
            }
        }
    }
}

fn mistakes_are_named(device: &Device) {
    let short = weighted::Inputs { coefficients: [1.0, 2.0], x: 1.0, weights: [1.0], shared: [0.0] }.order0(device);
    assert!(matches!(short, Err(Error::Refused { message: "index out of range for the table `weights`", .. })));
    let number = weighted::Inputs { coefficients: 1.0, x: 1.0, weights: [1.0], shared: [0.0] }.order0(device);
    assert!(matches!(number, Err(Error::SliceShape { argument: "coefficients", .. })));
    let rows = weighted::Inputs { coefficients: [[1.0]; 2], x: [1.0; 3], weights: [1.0], shared: [0.0] }.order0(device);
    assert!(matches!(rows, Err(Error::Broadcast { .. })));
}
