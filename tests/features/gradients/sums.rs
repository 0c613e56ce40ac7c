//! Summed outputs have the bits of the tree over each row's own dense result.

use std::ops::Add;

use rowjet_runtime::ndarray::{Array1, ArrayD};
use rowjet_runtime::{Device, Placement, Reduce};
use rowjet_test_support::{assert_same_bits, is_gpu};

use crate::{chosen, distance, log_sum, logistic, numbers, offsets, outer, positions};

across_devices!(
    where_every_row_reads_every_entry,
    where_rows_choose_their_entries,
    split_between_threads,
    of_a_hessian_whose_entries_rows_choose,
    in_single_precision,
    of_a_ragged_slice,
    of_a_block,
);

/// The sum of `row(0)` to `row(rows - 1)`, by the definition of the tree.
pub fn tree<T: Copy + Default + Add<Output = T>>(rows: usize, row: impl Fn(usize) -> ArrayD<T>) -> ArrayD<T> {
    fn subtree<T: Copy + Add<Output = T>>(first: usize, rows: usize, row: &impl Fn(usize) -> ArrayD<T>) -> ArrayD<T> {
        if rows == 1 {
            return row(first);
        }
        let left = rows.next_power_of_two() / 2;
        subtree(first, left, row) + subtree(first + left, rows - left, row)
    }
    subtree(0, rows, &row).mapv(|sum| T::default() + sum)
}

fn where_every_row_reads_every_entry(devices: &[Device]) {
    for (rows, width) in [(1, 3), (2, 3000), (3, 1), (13, 3000), (77, 129), (5003, 9)] {
        let w = numbers(width, 1).to_vec();
        let x = numbers((rows, width), 2);
        let y = numbers(rows, 3);
        let of_row = |row: usize| logistic::row::order1(&w, 0.5, x.row(row).as_slice().unwrap(), y[row]).unwrap();
        let all: Vec<_> = (0..rows).map(of_row).collect();
        let by_w = tree(rows, |row| all[row].gradient_w.clone());
        let by_x = tree(rows, |row| all[row].gradient_x.clone());
        let by_columns = x.t().as_standard_layout().into_owned().reversed_axes();
        for device in devices {
            for x in [&x, &by_columns] {
                let inputs = logistic::Inputs { w: &w, bias: 0.5, x, y: &y };
                let stored = inputs.order1(device).unwrap();
                assert_same_bits(&stored.gradient_w, &by_w);
                assert!(stored.gradient_x.iter().eq(all.iter().flat_map(|row| &row.gradient_x)));
                let reduced = inputs.order1_reduced(device, Reduce::SUM).unwrap();
                assert_same_bits(&reduced.gradient_w, &by_w);
                assert_same_bits(&reduced.gradient_x, &by_x);
            }
        }
    }
}

fn where_rows_choose_their_entries(devices: &[Device]) {
    // Rows reach nearly all of the entries, or few of them; and choose more than a log has room for at first.
    for (rows, entries, choices) in [(1, 5, 3), (9001, 4, 3), (2500, 700, 2), (150, 30, 200), (40, 70_000, 5)] {
        let w = (numbers(entries, 1) / choices as f64).to_vec();
        let k = positions((rows, choices), entries, 2);
        let scale = numbers(rows, 3);
        let of_row = |row: usize| chosen::row::order1(&w, k.row(row).as_slice().unwrap(), scale[row]).unwrap();
        let expected = tree(rows, |row| of_row(row).gradient_w);
        for device in devices {
            let inputs = chosen::Inputs { w: &w, k: &k, scale: &scale };
            assert_same_bits(&inputs.order1(device).unwrap().gradient_w, &expected);
            assert_same_bits(&inputs.order1_reduced(device, Reduce::SUM).unwrap().gradient_w, &expected);
            if is_gpu(device) {
                let k = device.upload(&k).unwrap();
                let scale = device.upload(&scale).unwrap();
                let mut out = chosen::Order1::resident(device, &[rows], entries).unwrap();
                chosen::Inputs { w: device.upload(&w).unwrap(), k, scale }.order1_into(device, &mut out).unwrap();
                assert_same_bits(&out.to_host().unwrap().gradient_w, &expected);
            }
        }
    }
}

fn split_between_threads(devices: &[Device]) {
    const ROWS: usize = 20_001;
    let assert_split = |device: &Device, placement: Placement| {
        assert!(device.threads() == 1 || !matches!(placement, Placement::Cpu { threads: 1, .. }), "{placement}");
    };
    let scale = numbers(ROWS, 3);
    // The CPU sums the first of these densely, and the second entry by entry.
    for entries in [9, 400] {
        let w = (numbers(entries, 1) / 4.0).to_vec();
        let k = positions((ROWS, 4), entries, 2);
        let of_row = |row: usize| chosen::row::order1(&w, k.row(row).as_slice().unwrap(), scale[row]).unwrap();
        let expected = tree(ROWS, |row| of_row(row).gradient_w);
        for device in devices {
            let out = chosen::Inputs { w: &w, k: &k, scale: &scale }.order1(device).unwrap();
            assert_same_bits(&out.gradient_w, &expected);
            assert_split(device, out.placement());
        }
    }
    let w = numbers(11, 1).to_vec();
    let x = numbers((ROWS, 11), 2);
    let of_row = |row: usize| logistic::row::order1(&w, 0.5, x.row(row).as_slice().unwrap(), 1.0).unwrap();
    let expected = tree(ROWS, |row| of_row(row).gradient_w);
    for device in devices {
        let out = logistic::Inputs { w: &w, bias: 0.5, x: &x, y: 1.0 }.order1(device).unwrap();
        assert_same_bits(&out.gradient_w, &expected);
        assert_split(device, out.placement());
    }
}

fn of_a_hessian_whose_entries_rows_choose(devices: &[Device]) {
    let w = numbers(12, 1).to_vec();
    let k = positions((333, 3), 12, 2);
    let expected = tree(333, |row| chosen::row::order2(&w, k.row(row).as_slice().unwrap(), 0.7).unwrap().hessian_w_w);
    for device in devices {
        let out = chosen::Inputs { w: &w, k: &k, scale: 0.7 }.order2(device).unwrap();
        assert_same_bits(&out.hessian_w_w, &expected);
    }
}

fn in_single_precision(devices: &[Device]) {
    for entries in [3, 301] {
        let points: Vec<[f32; 2]> =
            numbers((entries, 2), 1).rows().into_iter().map(|p| [p[0] as f32, p[1] as f32]).collect();
        let from = positions(1001, entries, 2);
        let to = positions(1001, entries, 3);
        let expected = tree(1001, |row| distance::row::order1(&points, from[row], to[row]).unwrap().gradient_points);
        for device in devices {
            let out = distance::Inputs { points: &points, from: &from, to: &to }.order1(device).unwrap();
            assert_eq!(out.gradient_points.mapv(f32::to_bits), expected.mapv(f32::to_bits));
        }
    }
}

fn of_a_ragged_slice(devices: &[Device]) {
    const ROWS: usize = 3001;
    let offsets = offsets(ROWS, 1);
    let x = numbers(offsets[ROWS], 2).to_vec();
    let t = numbers(ROWS, 3);
    // No two rows share an entry, so the sum has each row's own numbers.
    let own = |row: usize| log_sum::row::order1(&x[offsets[row]..offsets[row + 1]], t[row]).unwrap().gradient_x;
    let expected: Array1<f64> = [0.0].into_iter().chain((0..ROWS).flat_map(own)).collect();
    for device in devices {
        let out = log_sum::Inputs { x: &x, x_offsets: &offsets, t: &t }.order1(device).unwrap();
        assert_same_bits(&out.gradient_x, &expected.clone().into_dyn());
    }
}

fn of_a_block(devices: &[Device]) {
    let w = numbers(6, 1).to_vec();
    let k = positions(211, 6, 2);
    for columns in [3, 16] {
        let scale = numbers(columns, 3);
        let element = |at: usize| outer::row::order1(&w, k[at / columns], scale[at % columns]).unwrap();
        let expected = tree(211 * columns, |at| element(at).gradient_w);
        for device in devices {
            let out = outer::Inputs { w: &w, k: &k, scale: &scale }.order1(device).unwrap();
            assert_same_bits(&out.gradient_w, &expected);
            assert!(out.value.iter().copied().eq((0..211 * columns).map(|at| element(at).value)));
        }
    }
}
