//! Reductions of ordinary programs.

use rowjet_runtime::half::{bf16, f16};
use rowjet_runtime::ndarray::{Array1, ArrayD, ArrayViewD, Axis, IxDyn, ShapeBuilder, arr2, s};
use rowjet_runtime::{Device, Error, Reduce};

use crate::programs::{advance, product, same, several};
use crate::reference::{OPS, assert_same, expected, random};

across_devices!(
    every_short_length,
    long_and_wide_batches,
    every_type_and_operation,
    strided_and_broadcast_batches,
    several_outputs_of_any_shape,
    zeros_infinities_and_nan,
    updates_are_stored,
    the_lowest_row_is_refused
);

pub fn whole_and_per_column() -> impl Iterator<Item = Reduce> {
    OPS.into_iter().flat_map(|op| [op, op.per_column()])
}

#[track_caller]
fn check(devices: &[Device], x: ArrayViewD<'_, f64>, reductions: impl IntoIterator<Item = Reduce>) {
    for reduce in reductions {
        let expected = expected(&x, 0, reduce);
        for device in devices {
            let found = same::Inputs { x: &x }.order0_reduced::<f64>(device, reduce).unwrap();
            assert_same(&found.value, &expected, (x.shape(), reduce, device));
        }
    }
}

fn every_short_length(devices: &[Device]) {
    for rows in 0..=130 {
        check(devices, random(&[rows], 1).view(), OPS);
        for columns in [0, 1, 2, 3, 4, 5, 16, 33] {
            check(devices, random(&[rows, columns], 2).view(), [Reduce::SUM.per_column(), OPS[3].per_column()]);
        }
    }
    check(devices, random(&[], 3).view(), whole_and_per_column());
}

fn long_and_wide_batches(devices: &[Device]) {
    for shape in [[2047, 1], [4097, 1], [300_001, 1], [65_536, 2], [50_001, 3], [9001, 32], [1031, 256], [37, 5000]] {
        let x = random(&shape, 4);
        check(devices, x.view(), [Reduce::SUM, Reduce::SUM.per_column(), OPS[3], OPS[3].per_column()]);
        assert!(shape[1] > 1 || expected(&x, 0, OPS[0]) != expected(&x, 0, OPS[3]), "the data must tell orders apart");
    }
}

fn every_type_and_operation(devices: &[Device]) {
    macro_rules! check {
        ($($ty:ty),*) => {$(
            for shape in [[0, 3], [1, 9], [3, 40], [3001, 3]] {
                let x = random::<$ty>(&shape, 5);
                for reduce in whole_and_per_column() {
                    let expected = expected(&x, 0, reduce);
                    for device in devices {
                        let found = same::Inputs { x: &x }.order0_reduced::<$ty>(device, reduce).unwrap();
                        assert_same(&found.value, &expected, (stringify!($ty), shape, reduce, device));
                    }
                }
            }
        )*};
    }
    check!(f64, f32, f16, bf16, i32, i64, u32, u64, usize, u8, bool);
}

fn strided_and_broadcast_batches(devices: &[Device]) {
    let x = random::<f64>(&[50, 6, 14], 6);
    let y = random::<f64>(&[50, 6, 14], 7);
    let pairs = [
        (x.slice(s![..;-1, .., ..]).into_dyn(), y.view()),
        (x.slice(s![.., 1..4, ..;3]).into_dyn(), y.slice(s![.., 0..1, 0..1]).into_dyn()),
        (x.view().reversed_axes(), y.slice(s![.., 0, 0]).into_dyn()),
        (x.slice(s![.., 0, 0..1]).into_dyn(), y.slice(s![0, 0, ..]).into_dyn()),
        (x.slice(s![.., .., 2]).into_dyn(), y.slice(s![0, 0, 0]).into_dyn()),
    ];
    for (a, b) in pairs {
        let values = &a * &b;
        for reduce in whole_and_per_column() {
            let expected = expected(&values, 0, reduce);
            for device in devices {
                // The results are laid out backwards, so they have strides too.
                let mut out = product::Order0 { value: ArrayD::from_elem(IxDyn(expected.shape()).f(), f64::NAN) };
                product::Inputs { a: &a, b: &b }.order0_reduced_into(device, reduce, &mut out).unwrap();
                assert_same(&out.value, &expected, (a.shape(), b.shape(), reduce, device));
            }
        }
    }
}

fn several_outputs_of_any_shape(devices: &[Device]) {
    let x = random::<f32>(&[2500, 5, 3], 8);
    let y = random::<f64>(&[2500, 5], 9);
    let inputs = several::Inputs { x: &x, y: &y, scale: 0.3 };
    let rows = inputs.order0(&rowjet_test_support::cpus()[0]).unwrap();
    for reduce in whole_and_per_column() {
        let small = expected(&rows.small, 0, reduce);
        let table = expected(&rows.table, 2, reduce);
        for device in devices {
            let found = inputs.order0_reduced(device, reduce).unwrap();
            assert_same(&found.small, &small, (reduce, device));
            assert_same(&found.table, &table, (reduce, device));
            assert_same(&found.wide, &expected(&y, 0, reduce), (reduce, device));
        }
    }
}

fn zeros_infinities_and_nan(devices: &[Device]) {
    let inf = f64::INFINITY;
    let nan = f64::NAN;
    let edges =
        arr2(&[[-0.0, 0.0, -0.0, inf, nan, 1.0, -nan, 5e-324], [-0.0, -0.0, 0.0, -inf, 1.0, nan, -inf, 5e-324]]);
    check(devices, edges.view().into_dyn(), OPS.map(Reduce::per_column));
    check(devices, ArrayD::from_elem(&[4096][..], -0.0).view(), OPS);

    let mut x = random::<f64>(&[3000, 7], 10);
    x[[1234, 2]] = nan;
    check(devices, x.view(), OPS.map(Reduce::per_column));
    for device in devices {
        let block = same::Inputs { x: &x }.order0_reduced::<f64>(device, Reduce::SUM.per_column()).unwrap();
        for (column, &within) in x.axis_iter(Axis(1)).zip(&block.value) {
            let alone = same::Inputs { x: column }.order0_reduced::<f64>(device, Reduce::SUM).unwrap().value[[]];
            assert!(alone.to_bits() == within.to_bits() || alone.is_nan() && within.is_nan());
        }
        assert_eq!(block.value.iter().filter(|sum| sum.is_nan()).count(), 1);
    }
}

fn updates_are_stored(devices: &[Device]) {
    let start = random::<f64>(&[5003, 6], 11);
    let by = random::<f64>(&[3], 12);
    let mut after = start.clone();
    after.slice_mut(s![.., ..;2]).zip_mut_with(&by, |x, by| *x += by);
    let values = &after.slice(s![.., ..;2]) * &by;
    for (device, reduce) in devices.iter().flat_map(|device| whole_and_per_column().map(move |op| (device, op))) {
        let mut x = start.clone();
        let found = advance::Inputs { x: x.slice_mut(s![.., ..;2]), by: &by }.order0_reduced(device, reduce).unwrap();
        assert_same(&found.value, &expected(&values, 0, reduce), (reduce, device));
        assert_same(&x, &after, (reduce, device));
    }
}

fn the_lowest_row_is_refused(devices: &[Device]) {
    for (shape, refused) in [([20_000, 5], [99_999, 61_003]), ([10, 10_000], [30_001, 29_000]), ([1, 3], [2, 2])] {
        let mut a = Array1::from_elem(shape[0] * shape[1], 1.0);
        refused.iter().for_each(|&row| a[row] = 7.0);
        let a = a.into_shape_with_order(shape).unwrap();
        let error = Error::Refused { kernel: "product::order0", row: refused[1] as u64, message: "a must not be 7" };
        for (device, reduce) in devices.iter().flat_map(|device| whole_and_per_column().map(move |op| (device, op))) {
            assert_eq!(product::Inputs { a: &a, b: 1.0 }.order0_reduced(device, reduce).unwrap_err(), error);
        }
    }
}
