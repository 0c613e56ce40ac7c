//! Slices and ragged slices along the axes of a block.

use rowjet_runtime::ndarray::{Array2, Axis, s};
use rowjet_runtime::{Device, Error, Reduce};

use crate::{declarations, numbers, offsets, ragged_block, sliced_block};

on_every_device!(slices_follow_their_axes, ragged_slices_follow_their_axes);

/// With and without whole tiles, and with one column, which has an entry point of its own.
const SHAPES: [(usize, usize); 5] = [(0, 3), (1, 1), (900, 1), (37, 5), (301, 16)];

fn slices_follow_their_axes(device: &Device) {
    for (rows, columns) in SHAPES {
        let x = numbers((rows, columns), 1);
        let of_row = numbers((rows, 4), 2);
        let of_column = numbers((columns, 3), 3);
        let of_element = numbers((rows, columns, 2), 4);
        let expected = Array2::from_shape_fn((rows, columns), |(i, j)| {
            let own = [of_row.row(i), of_column.row(j), of_element.slice(s![i, j, ..])].map(|slice| slice.to_vec());
            declarations::sliced_block(x[[i, j]], &own[0], &own[1], &own[2])
        });
        let inputs = sliced_block::Inputs { x: &x, of_row: &of_row, of_column: &of_column, of_element: &of_element };
        assert_eq!(inputs.order0(device).unwrap().value, expected.view().into_dyn());
        let sums = inputs.order0_reduced(device, Reduce::SUM.per_column()).unwrap();
        assert_eq!(sums.value, expected.sum_axis(Axis(0)).into_dyn());
    }
    let of_row = numbers((2, 2, 3), 5);
    let wrong = sliced_block::Inputs { x: 1.0, of_row, of_column: [1.0], of_element: [1.0] }.order0(device);
    assert!(matches!(wrong, Err(Error::BlockShape { argument: "of_row", .. })));
}

fn ragged_slices_follow_their_axes(device: &Device) {
    for (rows, columns) in SHAPES {
        let x = numbers((rows, columns), 1);
        let by_row = offsets(rows, 2);
        let by_column = offsets(columns, 3);
        let of_row = numbers(by_row[rows], 4).to_vec();
        let of_column = numbers(by_column[columns], 5).to_vec();
        let expected = Array2::from_shape_fn((rows, columns), |(i, j)| {
            let own_row = &of_row[by_row[i]..by_row[i + 1]];
            let own_column = &of_column[by_column[j]..by_column[j + 1]];
            declarations::ragged_block(x[[i, j]], own_row, own_column)
        });
        let inputs = ragged_block::Inputs {
            x: &x,
            of_row: &of_row,
            of_row_offsets: &by_row,
            of_column: &of_column,
            of_column_offsets: &by_column,
        };
        assert_eq!(inputs.order0(device).unwrap().value, expected.view().into_dyn());
        assert_eq!(inputs.order0_reduced(device, Reduce::SUM).unwrap().value[[]], expected.sum());
    }
}
