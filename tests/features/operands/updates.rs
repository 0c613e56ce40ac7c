//! Arrays that are updated in place.

use rowjet_runtime::ndarray::{Array2, Array3, ShapeBuilder};
use rowjet_runtime::{Device, Reduce};

use crate::{declarations, numbers, reverse, rotate, tally};

in_every_format!(old_numbers_are_read_before_new_ones_are_written, a_long_array_is_updated);
on_every_device!(an_array_is_updated_in_a_block_that_is_reduced);

fn old_numbers_are_read_before_new_ones_are_written(device: &Device) {
    for (rows, is_column_major) in [(0, false), (1, false), (1501, false), (1501, true)] {
        let before = numbers((rows, 3, 2).set_f(is_column_major), 1);
        let step = numbers(rows, 2);
        let expected = Array3::from_shape_fn((rows, 3, 2), |(row, i, j)| {
            let mut own = [0, 1, 2].map(|i| [before[[row, i, 0]], before[[row, i, 1]]]);
            declarations::reverse(&mut own, step[row]);
            own[i][j]
        });
        let mut x = before.clone();
        let out = reverse::Inputs { x: &mut x, step: &step }.order1(device).unwrap();
        assert_eq!(x, expected);
        assert!((0..rows).all(|row| out.gradient(0)[row] == before[[row, 0, 0]]));
        if rowjet_test_support::is_gpu(device) {
            let mut x = device.upload(&before).unwrap();
            reverse::Inputs { x: &mut x, step: &step }.order0(device).unwrap();
            assert_eq!(x.to_host().unwrap(), expected.into_dyn());
        }
    }
    let mut own = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
    reverse::row::order0(&mut own, 0.5).unwrap();
    assert_eq!(own, [[6.5, 5.0], [4.5, 3.0], [2.5, 1.0]]);
}

fn a_long_array_is_updated(device: &Device) {
    let rows = 333;
    let mut rng = fastrand::Rng::with_seed(3);
    let mut counts = Array2::from_shape_simple_fn((rows, 200), || rng.u32(..100));
    let first: Vec<usize> = (0..rows).collect();
    let mut expected = counts.clone();
    for (row, mut own) in expected.rows_mut().into_iter().enumerate() {
        declarations::tally(own.as_slice_mut().unwrap().try_into().unwrap(), first[row], 199);
    }
    tally::Inputs { counts: &mut counts, first: &first, stride: 199 }.order0(device).unwrap();
    assert_eq!(counts, expected);
}

fn an_array_is_updated_in_a_block_that_is_reduced(device: &Device) {
    for (rows, columns) in [(700, 1), (45, 3), (130, 16)] {
        let before = numbers((rows, columns, 2), 4);
        let scale = numbers(columns, 5);
        let expected = Array3::from_shape_fn((rows, columns, 2), |(i, j, axis)| {
            let mut own = [before[[i, j, 0]], before[[i, j, 1]]];
            declarations::rotate(&mut own, scale[j]);
            own[axis]
        });
        let mut point = before.clone();
        let mut inputs = rotate::Inputs { point: &mut point, scale: &scale };
        let sums = inputs.order0_reduced(device, Reduce::SUM.per_column()).unwrap();
        assert_eq!(point, expected);
        assert!((0..columns).all(|j| sums.value[j] == (0..rows).map(|i| expected[[i, j, 0]]).sum::<f64>()));
    }
}
