//! The partition, on ordinary rows and at its edges.

use fastrand::Rng;
use rowjet::Device;
use rowjet::cells::{Cell, Index, Partition, Rows, Status};
use rowjet::ndarray::{Array1, Array2};

use crate::direct::{Basis, Model};

on_every_device!(
    cells_tile_the_line_and_hold_eta,
    without_splines_a_row_is_one_cell,
    close_cuts_are_one,
    extreme_slopes_and_intercepts,
    a_bad_row_leaves_the_others_alone,
    no_rows_have_one_offset
);

const COEFFICIENTS: [f64; 3] = [0.7, -0.4, 0.9];

fn model(h: &[f64], w: &[f64]) -> Model {
    let rng = &mut Rng::with_seed(1);
    Model { scale: 0.7, h: Some(Basis::random(rng, h, 3)), w: Some(Basis::random(rng, w, 3)) }
}

/// One row's cells, checked.
fn cells(device: &Device, model: &Model, a: f64, b: f64) -> Vec<Cell> {
    let partition = model.index().partition(device, &Rows::new(a, b).h(COEFFICIENTS).w(COEFFICIENTS)).unwrap();
    assert_eq!(partition.status[[]], Status::Ok as u8, "a = {a:e}, b = {b:e}");
    let cells: Vec<Cell> = partition.row(0).collect();
    model.check((a, b), [&COEFFICIENTS; 2], &cells);
    cells
}

fn bits(partition: &Partition) -> impl PartialEq + use<> {
    (partition.cells.mapv(f64::to_bits), partition.offsets.clone(), partition.status.clone())
}

fn cells_tile_the_line_and_hold_eta(device: &Device) {
    let rng = &mut Rng::with_seed(2);
    let cpu = rowjet_test_support::cpu_with_threads(1);
    for (rows, knots, functions) in
        [(301, [8, 8], [10, 9]), (40, [0, 5], [0, 1]), (40, [2, 0], [3, 0]), (3, [90, 70], [4, 30])]
    {
        let [h, w] = [0, 1].map(|at| {
            let rising =
                (0..knots[at]).map(|knot| 4.0 * (f64::from(knot) + 0.9 * rng.f64()) / f64::from(knots[at]) - 2.0);
            let rising: Vec<f64> = rising.collect();
            (knots[at] > 0).then(|| Basis::random(rng, &rising, functions[at]))
        });
        let model = Model { scale: 3.0 * rng.f64() - 2.0, h, w };
        let index = model.index();
        let a = Array1::from_shape_simple_fn(rows, || 6.0 * rng.f64() - 3.0);
        let b = Array1::from_shape_fn(rows, |row| if row % 7 == 2 { 0.0 } else { 4.0 * rng.f64() - 2.0 });
        let [h, w] = functions.map(|count| Array2::from_shape_simple_fn((rows, count), || rng.f64() - 0.5));

        let own = Rows::new(&a, &b).h(&h).w(&w);
        let shared = Rows::new(&a, &b).h(h.row(0)).w(&w);
        let partition = index.partition(device, &own).unwrap();
        let sharing = index.partition(device, &shared).unwrap();
        assert!(partition.status.iter().chain(&sharing.status).all(|&status| status == Status::Ok as u8));
        for row in 0..rows {
            for (partition, h) in [(&partition, h.row(row)), (&sharing, h.row(0))] {
                let cells: Vec<Cell> = partition.row(row).collect();
                model.check((a[row], b[row]), [&h.to_vec(), &w.row(row).to_vec()], &cells);
            }
        }
        assert!(bits(&partition) == bits(&index.partition(&cpu, &own).unwrap()));

        let mut buffers = Partition::zeros(&[rows], rows * index.most_cells()).unwrap();
        assert_eq!(*index.partition_into(device, &own, &mut buffers).unwrap(), partition.offsets[rows]);
        assert!(buffers.row(rows - 1).eq(partition.row(rows - 1)));
        if rowjet_test_support::is_gpu(device) {
            let resident = Rows::new(device.upload(&a).unwrap(), device.upload(&b).unwrap());
            let resident = resident.h(device.upload_columns(&h, 1).unwrap()).w(device.upload(&w).unwrap());
            assert!(bits(&index.partition_resident(device, &resident).unwrap().to_host().unwrap()) == bits(&partition));
        }
    }
}

fn without_splines_a_row_is_one_cell(device: &Device) {
    let partition = Index::new(0.7, None, None).unwrap().partition(device, &Rows::new([0.3], [-1.1])).unwrap();
    let cell = [-f64::INFINITY, f64::INFINITY, 0.3 * 0.7, -1.1 * 0.7, 0.0, 0.0];
    let absent = [0.0, 1.0, 0.0, 0.0, 0.0, 0.0];
    assert_eq!(partition.cells.as_slice().unwrap(), [cell, absent, absent].as_flattened());
}

fn close_cuts_are_one(device: &Device) {
    let lefts = |cells: Vec<Cell>| cells[1..].iter().map(|cell| cell.left).collect::<Vec<_>>();
    let ordinary = model(&[-1.0, 0.0, 1.0], &[-2.0, 0.0, 4.0]);
    // Crossings land on knots, from either side.
    assert_eq!(lefts(cells(device, &ordinary, 0.0, 2.0)), [-1.0, 0.0, 1.0, 2.0]);
    assert_eq!(lefts(cells(device, &ordinary, 0.0, -2.0)), [-2.0, -1.0, 0.0, 1.0]);
    for (a, count) in [(1.8e-12, 5), (-1.8e-12, 5), (2.2e-12, 7), (-2.2e-12, 7)] {
        assert_eq!(cells(device, &ordinary, a, 2.0).len(), count, "a = {a:e}");
    }
    // In a chain each cut is measured from the last one that was kept.
    let chain = model(&[0.0, 0.7e-12, 1.4e-12, 2.1e-12, 1.0], &[5.0, 6.0]);
    assert_eq!(lefts(cells(device, &chain, 0.0, 1.0)), [0.0, 1.4e-12, 1.0, 5.0, 6.0]);
}

fn extreme_slopes_and_intercepts(device: &Device) {
    let model = model(&[-1.0, 0.5, 1.0], &[-2.0, 0.0, 1.0]);
    for sign in [1.0, -1.0] {
        let count = |a: f64, b: f64| cells(device, &model, sign * a, sign * b).len();
        assert_eq!([0.0, 5e-324, 1e-13, 1e-12, 1.1e-12].map(|b| count(0.3, b)), [4, 4, 4, 4, 7]);
        // Every crossing is one cut; then a power of b overflows; then the crossings do.
        assert_eq!([count(0.3, 1e15), count(0.3, 1e200), count(1e300, 1e-11), count(1e300, -1e-11)], [5, 5, 4, 4]);
    }
    // With no slope, an intercept on a knot takes the span on its right.
    let spans = [-2.5, -2.0, 0.0, 1.0].map(|a| cells(device, &model, a, 0.0)[0].w).map(|span| (span.left, span.right));
    assert_eq!(spans, [(-2.0, -2.0), (-2.0, 0.0), (0.0, 1.0), (1.0, 1.0)]);
}

fn a_bad_row_leaves_the_others_alone(device: &Device) {
    let model = model(&[-1.0, 0.5, 1.0], &[-2.0, 0.0, 1.0]);
    let nan = f64::NAN;
    let inf = f64::INFINITY;
    let a = [0.3, nan, 0.3, -inf, 0.3, 0.3, f64::MAX, 0.3];
    let b = [0.9, 0.9, inf, 0.9, nan, 0.9, f64::MAX, 0.9];
    let mut h = [COEFFICIENTS; 8];
    h[5] = [nan; 3];
    h[6] = [1e3; 3];
    let partition = model.index().partition(device, &Rows::new(a, b).h(h).w(COEFFICIENTS)).unwrap();
    let ok = Status::Ok;
    let row = Status::NonFiniteRow;
    let cell = Status::NonFiniteCell;
    assert!(
        partition.status.iter().filter_map(|&it| Status::from_number(it)).eq([ok, row, row, row, row, cell, cell, ok])
    );
    assert_eq!([1, 2, 3, 4, 5].map(|row| partition.row(row).len()), [0, 0, 0, 0, 7]);
    let alone = cells(device, &model, 0.3, 0.9);
    assert!(partition.row(0).eq(alone.clone()) && partition.row(7).eq(alone));
}

fn no_rows_have_one_offset(device: &Device) {
    let index = model(&[0.0, 1.0], &[0.0, 1.0]).index();
    let none = [0.0; 0];
    let rows = Rows::new(none, none).h(COEFFICIENTS).w([COEFFICIENTS; 0]);
    let partition = index.partition(device, &rows).unwrap();
    assert_eq!((partition.cells.shape(), partition.status.shape()), (&[0, 18][..], &[0][..]));
    assert_eq!(partition.offsets.as_slice().unwrap(), [0]);
    let partials = index.partials(device, &rows, &partition, &rowjet::cells::Slots::new(2, 0)).unwrap();
    assert_eq!(partials.shape(), [0, 92]);
}
