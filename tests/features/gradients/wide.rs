//! Arguments and results of many columns, in any layout and with any reduction.

use rowjet_runtime::ndarray::{Array3, ArrayD, Axis, ShapeBuilder, s};
use rowjet_runtime::{Device, Reduce};

use crate::sums::tree;
use crate::{numbers, scaled};

on_every_device!(any_layout_is_read_and_written, every_column_is_reduced);

const SCALE: f32 = 0.3;

fn singles(rows: usize) -> Array3<f32> {
    numbers((rows, 11, 13), 1).mapv(|number| number as f32)
}

/// Zeros that are row-major, column-major, with each column contiguous, and with gaps in every axis.
fn layouts(rows: usize) -> [Array3<f32>; 4] {
    [
        Array3::zeros((rows, 11, 13)),
        Array3::zeros((rows, 11, 13).f()),
        Array3::zeros((11, 13, rows)).permuted_axes([2, 0, 1]),
        Array3::zeros((2 * rows, 12, 26)).slice_move(s![..;-2, 1.., ..;2]),
    ]
}

fn any_layout_is_read_and_written(device: &Device) {
    for rows in [1, 2, 21, 300] {
        let expected = singles(rows) * SCALE;
        for (number, mut x) in layouts(rows).into_iter().enumerate() {
            x.assign(&singles(rows));
            let mut out = scaled::Order0 { value: layouts(rows).into_iter().nth((number + 1) % 4).unwrap() };
            scaled::Inputs { x, scale: SCALE }.order0_into(device, &mut out).unwrap();
            assert_eq!(out.value, expected, "{rows} rows in layout {number}");
        }
    }
}

fn every_column_is_reduced(device: &Device) {
    for rows in [1, 2, 3, 17, 64, 333] {
        let inputs = scaled::Inputs { x: singles(rows), scale: SCALE };
        let stored = (singles(rows) * SCALE).into_dyn();
        let reduced = |reduce| -> ArrayD<f32> { inputs.order0_reduced(device, reduce).unwrap().into_inner().value };
        let folded = |first: f32, step: fn(f32, f32) -> f32| stored.fold_axis(Axis(0), first, |&a, &b| step(a, b));
        assert_eq!(reduced(Reduce::SUM), tree(rows, |row| stored.index_axis(Axis(0), row).to_owned()));
        assert_eq!(reduced(Reduce::SUM.strict()), folded(0.0, |sum, number| sum + number));
        assert_eq!(reduced(Reduce::MIN), folded(f32::INFINITY, f32::min));
        assert_eq!(reduced(Reduce::MAX), folded(f32::NEG_INFINITY, f32::max));
    }
}
