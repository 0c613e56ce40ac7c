//! Bad input is refused with its cause.

use rowjet::cells::{Error, Index, Partition, Rows, Slots, Spline};
use rowjet::ndarray::{Array2, Array3, ShapeBuilder};

#[track_caller]
fn refused<T>(result: Result<T, Error>, message: &str) {
    let error = result.err().expect("an error").to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn splines() {
    let basis = Array3::ones((3, 2, 4));
    refused(Spline::new(&[0.0], &basis), "at least 2 knots, and this has 1");
    refused(Spline::new(&[0.0, 2.0, 1.0], &basis), "knot 2 is 1.0 and the one before it is 2.0");
    refused(Spline::new(&[0.0, 0.0, 1.0], &basis), "knot 1 is 0.0 and the one before it is 0.0");
    refused(Spline::new(&[0.0, f64::NAN, 1.0], &basis), "knot 1 is NaN");
    refused(Spline::new(&[0.0, 1.0, f64::INFINITY], &basis), "knot 2 is inf");
    refused(Spline::new(&[0.0, 1.0], &basis), "shape [3, 2, 4], but with 2 knots it must have shape [functions, 1, 4]");
    refused(Spline::new(&[0.0, 1.0], &Array3::ones((3, 1, 6))), "shape [3, 1, 6]");
    refused(
        Spline::new(&[0.0, 1.0, 2.0], &Array3::ones((1, 2, 4)).broadcast((1 << 40, 2, 4)).unwrap()),
        "past the limit",
    );
    let mut holed = basis;
    holed[[2, 1, 3]] = f64::NAN;
    refused(Spline::new(&[0.0, 1.0, 2.0], &holed), "basis function 2 has the coefficient NaN on span 1");
    refused(Index::new(f64::INFINITY, None, None), "the scale is inf");
}

#[test]
fn rows_slots_and_buffers() {
    let device = &rowjet_test_support::cpu();
    let h = Spline::new(&[0.0, 1.0], &Array3::ones((2, 1, 4))).unwrap();
    let index = Index::new(1.0, Some(&h), None).unwrap();
    let bare = Rows::new([0.1, 0.2], 1.0);
    refused(
        index.partition(device, &bare),
        "h has 2 basis functions, so its coefficients must have shape [2] or [rows, 2], not [0]",
    );
    refused(index.partition(device, &bare.h([[1.0; 3]; 2])), "not [2, 3]");
    refused(index.partition(device, &bare.h(1.0)), "not []");
    refused(index.partition(device, &bare.h([[1.0; 2]; 3])), "`h`");
    refused(index.partition(device, &bare.h([1.0; 2]).w([1.0])), "w has 0 basis functions");
    refused(index.partition(device, &Rows::new([[0.1]], 1.0).h([1.0; 2])), "a has shape [1, 1]");
    let rows = bare.h([1.0; 2]);
    refused(
        index.partition_into(device, &rows, &mut Partition::zeros(&[2], 5).unwrap()),
        "6 records, but the output `cells` has room for 5",
    );

    let partition = index.partition(device, &rows).unwrap();
    let with = |slots: Slots| index.partials(device, &rows, &partition, &slots);
    refused(with(Slots::new(0, 0)), "b is given the slots 0..1, but needs 1 within 0..0");
    refused(with(Slots::new(4, 0).h(1..4)), "h is given the slots 1..4, but needs 2 within 0..4");
    refused(with(Slots::new(4, 0).h(3..5)), "h is given the slots 3..5");
    refused(with(Slots::new(4, 0).w(1..2)), "w is given the slots 1..2, but needs 0");
    refused(with(Slots::new(4, 2).h(1..3)), "slot 2 is given to both b and h");
    refused(with(Slots::new(usize::MAX, 0)), "too large");

    let slots = &Slots::new(1, 0);
    refused(
        index.partials(device, &Rows::new([0.1; 3], 1.0), &partition, slots),
        "the offsets have shape [3] and a has shape [3]",
    );
    for offsets in [vec![0, 3, 7], vec![3, 0, 6]] {
        let broken = Partition { cells: &partition.cells, offsets, status: () };
        refused(index.partials(device, &rows, &broken, slots), "the offsets must rise, and stay within the cells");
    }
    for mut out in [Array2::zeros((5, 52)), Array2::zeros((6, 53)), Array2::zeros((6, 52).f())] {
        refused(
            index.partials_into(device, &rows, &partition, slots, &mut out),
            "a row-major array of shape [6 or more, 52]",
        );
    }
}
