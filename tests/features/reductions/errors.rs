//! Shapes that do not suit a block program or a reduction, and deferred calls without a GPU.

use rowjet_runtime::ndarray::ArrayD;
use rowjet_runtime::{Device, Error, NoGpu, Policy, Reduce};

use crate::programs::{apply, product, update};

fn zeros(shape: &[usize]) -> ArrayD<f64> {
    ArrayD::zeros(shape)
}

#[test]
fn a_vector_is_never_broadcast_the_wrong_way() {
    let device = &rowjet_test_support::cpus()[0];
    let call = |ap: &[usize], weight: &[usize], alpha: &[usize]| {
        let r = zeros(&[3, 3]);
        let ap = zeros(ap);
        let weight = zeros(weight);
        let alpha = zeros(alpha);
        update::Inputs { r, ap, weight, alpha, active: true }.order0(device).map(drop).map_err(|it| it.to_string())
    };
    assert_eq!(call(&[3, 1], &[], &[1]), Ok(()));
    let says = |text: &str| Err(format!("update::order0: {text}"));
    assert_eq!(call(&[3], &[3], &[3]), says("`ap` has batch shape [3], but must be [rows, columns] or a single value"));
    assert_eq!(call(&[], &[3, 1], &[3]), says("`weight` has batch shape [3, 1], but must be [rows] or a single value"));
    assert_eq!(
        call(&[], &[3], &[1, 3]),
        says("`alpha` has batch shape [1, 3], but must be [columns] or a single value")
    );
    assert_eq!(
        call(&[], &[4], &[3]),
        says("`r` has batch shape [3, 3] and `weight` has [4, 1], which do not broadcast")
    );
}

#[test]
fn a_gathered_block_has_the_columns_of_the_batch() {
    let device = &rowjet_test_support::cpus()[0];
    for shape in [&[5, 3][..], &[5, 1], &[5], &[], &[5, 4, 1]] {
        let ap = zeros(&[5, 4]);
        let block = zeros(shape);
        let mut inputs =
            apply::Inputs { ap, p: 1.0, diagonal: 1.0, start: 0, end: 1, neighbours: [4], values: [1.0], block };
        let error = inputs.order0(device).unwrap_err();
        assert!(matches!(error, Error::GatherShape { table: "block", shape: found, columns: 4, .. } if found == shape));
    }
}

#[test]
fn a_result_has_the_reduced_shape() {
    let inputs = product::Inputs { a: zeros(&[4, 3]), b: 1.0 };
    let mut out = product::Order0 { value: zeros(&[4]) };
    let error =
        inputs.order0_reduced_into(&rowjet_test_support::cpus()[0], Reduce::SUM.per_column(), &mut out).unwrap_err();
    assert!(
        matches!(error, Error::OutputShape { output: "value", shape, expected, .. } if shape == [4] && expected == [3])
    );
}

#[test]
fn on_the_cpu_a_deferred_call_is_an_ordinary_one() {
    for device in [Policy::Off, Policy::Auto].map(|policy| Device::new(policy).unwrap()) {
        let sum = |a: f64| {
            device.deferred(|device| product::Inputs { a: [1.0, a], b: 2.0 }.order0_reduced(device, Reduce::SUM))
        };
        assert_eq!(sum(3.0).unwrap().value[[]], 8.0);
        assert!(matches!(sum(7.0), Err(Error::Refused { row: 1, .. })));
    }
    assert_eq!(rowjet_test_support::cpus()[0].check_gpu_compiler(), Err(NoGpu::PolicyOff.into()));
}
