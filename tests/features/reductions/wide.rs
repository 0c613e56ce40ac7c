//! Reductions that each warp of a GPU does alone: those of many numbers, and those of rows with arrays of run-time length.

use rowjet_runtime::ndarray::{Array1, ArrayD, Zip};
use rowjet_runtime::{Device, Error, Reduce};
use rowjet_test_support::cpu;

use crate::programs::{has_few_bits, many, tally};
use crate::reference::{assert_same, expected, random};
use crate::sums::whole_and_per_column;

across_devices!(
    many_numbers_of_several_types,
    short_rows_update_once,
    short_rows_hide_no_refusal,
    short_rows_in_a_block
);

fn many_numbers_of_several_types(devices: &[Device]) {
    for shape in [&[0][..], &[1], &[17], &[33], &[1100], &[70, 3], &[0, 2]] {
        let x = random::<f64>(shape, 1).reversed_axes();
        whole_and_per_column().for_each(|reduce| check_many(devices, &x, reduce));
    }
}

/// A warp takes several groups of rows, and the last takes fewer.
#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU"]
fn large_batches_of_many_numbers() {
    check_many(&[rowjet_test_support::gpu()], &random(&[1_200_077], 2), Reduce::SUM);
}

fn check_many(devices: &[Device], x: &ArrayD<f64>, reduce: Reduce) {
    let inputs = many::Inputs { x };
    let rows = inputs.order0(&cpu()).unwrap();
    for device in devices {
        let found = inputs.order0_reduced(device, reduce).unwrap();
        let context = (x.shape(), reduce, found.placement());
        assert_same(&found.counted, &expected(&rows.counted, 0, reduce), context);
        assert_same(&found.multiples, &expected(&rows.multiples, 2, reduce), context);
        assert_same(&found.narrow, &expected(&rows.narrow, 1, reduce), context);
        assert_same(&found.is_positive, &expected(&rows.is_positive, 0, reduce), context);
    }
}

fn bits(len: usize) -> f64 {
    f64::from(usize::BITS - len.leading_zeros())
}

/// Lengths that are small, but for a few rows that a survey of the batch would miss.
fn lengths(shape: &[usize]) -> ArrayD<usize> {
    let length = |row: usize| if row % 997 == 501 { 3 * row } else { row % 50 };
    Array1::from_iter((0..shape.iter().product()).map(length)).into_shape_with_order(shape).unwrap()
}

fn short_rows_update_once(devices: &[Device]) {
    for shape in [&[4001][..], &[1301, 3]] {
        let x = random::<f64>(shape, 3);
        let len = lengths(shape);
        let rows = Zip::from(&x).and(&len).map_collect(|&x, &len| x * bits(len));
        for device in devices {
            let mut calls = ArrayD::<u32>::zeros(shape);
            let stored = tally::Inputs { x: &x, len: &len, calls: &mut calls }.order0(device).unwrap();
            assert_same(&stored.value, &rows, shape);
            for (reduce, calls_so_far) in whole_and_per_column().zip(2..) {
                let found =
                    tally::Inputs { x: &x, len: &len, calls: &mut calls }.order0_reduced(device, reduce).unwrap();
                assert_same(&found.value, &expected(&rows, 0, reduce), (shape, reduce));
                assert!(calls.iter().all(|&calls| calls == calls_so_far), "{reduce:?}");
            }
        }
    }
}

fn short_rows_hide_no_refusal(devices: &[Device]) {
    let len = lengths(&[4001]);
    let mut x = Array1::from_elem(4001, 1.0);
    x[2495] = 7.0;
    x[3000] = 7.0;
    for device in devices {
        let outcome = tally::Inputs { x: &x, len: &len, calls: &mut vec![0; 4001] }.order0_reduced(device, Reduce::SUM);
        assert_eq!(
            outcome.unwrap_err(),
            Error::Refused { kernel: "tally::order0", row: 2495, message: "x must not be 7" }
        );
        let outcome = tally::Inputs { x: 1.0, len: [9_usize, 1 << 40], calls: &mut [0, 0] }.order0(device);
        assert!(matches!(outcome, Err(Error::ScratchLimit { bytes, .. }) if bytes >= 8 << 40), "{outcome:?}");
    }
}

fn short_rows_in_a_block(devices: &[Device]) {
    let len = lengths(&[1600]);
    let limit = [0.5, 3.5, 5.5, 11.5, 20.0];
    let rows = ArrayD::from_shape_fn(&[1600, 5][..], |at| bits(len[at[0]]) < limit[at[1]]);
    let inputs = has_few_bits::Inputs { len: &len, limit };
    for device in devices {
        assert_eq!(inputs.order0(device).unwrap().value, rows);
        assert_eq!(*inputs.count(device).unwrap(), rows.iter().filter(|&&is_true| is_true).count() as u64);
        for reduce in whole_and_per_column() {
            assert_same(&inputs.order0_reduced(device, reduce).unwrap().value, &expected(&rows, 0, reduce), reduce);
        }
    }
}

/// Every row has room for the longest, which leaves a GPU memory for only a few warps.
#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU"]
fn large_rows_take_turns() {
    let device = rowjet_test_support::gpu();
    let len = Array1::from_iter((0..3000).map(|row| if row == 1234 { 5_000_000 } else { row % 50 }));
    let rows = len.mapv(bits).into_dyn();
    let mut calls = vec![0; len.len()];
    let mut inputs = tally::Inputs { x: 1.0, len: &len, calls: &mut calls };
    assert_same(&inputs.order0(&device).unwrap().value, &rows, "stored");
    assert_eq!(inputs.order0_reduced(&device, Reduce::SUM).unwrap().value.sum(), rows.sum());
    assert!(calls.iter().all(|&calls| calls == 2));
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU"]
fn deferred_calls_take_turns_with_scratch_memory() {
    let device = rowjet_test_support::gpu();
    let batches = [90_000, 50, 200_000].map(|rows| random::<f64>(&[rows], 4));
    let resident = batches.each_ref().map(|x| device.upload(x).unwrap());
    let mut outs = [(); 3].map(|()| many::Order0::resident(&device, &[]).unwrap());
    let reduce_all = |device: &Device| {
        let mut calls = resident.iter().zip(&mut outs);
        calls.try_for_each(|(x, out)| many::Inputs { x }.order0_reduced_into(device, Reduce::SUM, out).map(drop))
    };
    device.deferred(reduce_all).unwrap();
    for (x, out) in batches.iter().zip(&outs) {
        let rows = many::Inputs { x }.order0(&cpu()).unwrap();
        assert_same(&out.multiples.to_host().unwrap(), &expected(&rows.multiples, 2, Reduce::SUM), x.len());
    }
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU"]
fn short_rows_update_once_in_ptx() {
    let device = rowjet_test_support::gpu_with_format(rowjet_runtime::KernelFormat::Ptx);
    let len = lengths(&[4001]);
    let mut calls = vec![0; len.len()];
    let found = tally::Inputs { x: 1.0, len: &len, calls: &mut calls }.order0(&device).unwrap();
    assert_same(&found.value, &len.mapv(bits), "stored");
    assert!(calls.iter().all(|&calls| calls == 1));
}
