//! Every kind of binding, against the long way and on every device.

use rowjet_runtime::ndarray::{Array2, ArrayView2, ShapeBuilder, s};
use rowjet_runtime::{Binding, Device, Error, Model};

use crate::programs::{awkward, choice, entry, flat, weibull};
use crate::reference::{Term, check, column, events, jet, matrix, passes, point};

across_devices!(
    shared_coefficients,
    overlapping_coefficients,
    arrays_and_tables,
    uniforms_and_generics,
    structural_zeros,
    row_counts,
    layouts,
    the_lowest_row_is_refused
);

pub fn weibull_model<'a>(x: ArrayView2<'a, f64>) -> Model<'a> {
    let eta = Binding::linear(x, 0);
    let log_scale = Binding::free(x.ncols());
    weibull::Bindings { eta, log_scale, log_time: column(x.nrows(), 4), event: events(x.nrows()) }.model().unwrap()
}

pub fn check_weibull(devices: &[Device], rows: usize, width: usize) {
    let x = matrix(rows, width, 5);
    let log_time = column(rows, 4);
    let event = events(rows);
    let model = weibull_model(x.view());
    assert_eq!((model.rows(), model.coefficients()), (rows, width + 1));
    let terms = [Term::Linear(x.view(), 0, None), Term::Free(width, None)];
    check(devices, &model, &terms, |i, v| jet!(weibull::row::order2(v[0], v[1], log_time[i], event[i])));
}

#[test]
fn widths() {
    let devices = rowjet_test_support::cpus();
    for width in [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 61] {
        check_weibull(&devices, 67, width);
    }
    check_weibull(&devices, 9, 129);
    check_weibull(&devices[..2], 3, 512);
}

fn row_counts(devices: &[Device]) {
    for rows in [0, 1, 2, 63, 64, 65, 1023, 1024, 1025, 5 * 1024 + 7] {
        check_weibull(devices, rows, 3);
    }
}

fn check_entry(devices: &[Device], rows: usize, terms: [Term<'_>; 4]) {
    let (z, event): (_, Vec<bool>) = (column(rows, 6), events(rows).iter().map(|&event| event == 1.0).collect());
    let [q0, q1, qd, slope] = terms.map(Term::binding);
    let model = entry::Bindings { q0, q1, qd, slope, z: &z, event: &event, scale: 0.7 }.model().unwrap();
    check(devices, &model, &terms, |i, v| jet!(entry::row::order2(v[0], v[1], v[2], v[3], z[i], event[i], 0.7)));
}

/// Three matrices on the same coefficients and a free slope, where some rows have no delayed entry.
fn shared_coefficients(devices: &[Device]) {
    let rows = 2100;
    let [x0, x1, xd] = [7, 8, 9].map(|seed| matrix(rows, 5, seed));
    let late: Vec<f64> = column(rows, 10).into_iter().map(|x| if x < 0.0 { f64::NEG_INFINITY } else { x }).collect();
    let q1 = Term::Linear(x1.view(), 0, None);
    let qd = Term::Linear(xd.view(), 0, Some(&[0.5]));
    check_entry(devices, rows, [Term::Linear(x0.view(), 0, Some(&late)), q1, qd, Term::Free(5, None)]);
    check_entry(devices, rows, [Term::Fixed(&late), q1, qd, Term::Free(5, None)]);
}

/// Ranges that overlap in part, run backwards and leave gaps, with free coefficients inside them.
fn overlapping_coefficients(devices: &[Device]) {
    let wide = matrix(130, 11, 7);
    let narrow = matrix(130, 3, 8);
    let offset = column(130, 9);
    let wide = |first| Term::Linear(wide.view(), first, None);
    let narrow = Term::Linear(narrow.view(), 9, None);
    check_entry(devices, 130, [narrow, wide(4), Term::Free(17, Some(&offset)), wide(1)]);
    check_entry(devices, 130, [Term::Free(2, None), wide(0), Term::Free(2, None), Term::Free(2, Some(&offset))]);
    check_entry(devices, 130, [Term::Fixed(&[f64::NEG_INFINITY]), Term::Fixed(&offset), narrow, Term::Fixed(&[0.2])]);
}

/// A multinomial model with a reference class, whose table is not row-major.
fn arrays_and_tables(devices: &[Device]) {
    let rows = 1100;
    let x = matrix(1100, 6, 7);
    let counts = matrix(rows, 3, 8).mapv(|count| count.abs() as f32);
    let (group, weights): (Vec<u32>, _) = ((0..rows as u32).map(|row| row % 5).collect(), matrix(2, 5, 9));
    let entries: Vec<[f64; 2]> = weights.columns().into_iter().map(|entry| [entry[0], entry[1]]).collect();
    let terms = [Term::Fixed(&[0.0]), Term::Linear(x.view(), 0, None), Term::Linear(x.view(), 6, None)];
    let bindings =
        choice::Bindings { eta: terms.map(Term::binding), counts: &counts, group: &group, weights: weights.t() };
    check(devices, &bindings.model().unwrap(), &terms, |i, v| {
        jet!(choice::row::order2([v[0], v[1], v[2]], [0, 1, 2].map(|k| counts[[i, k]]), group[i], &entries))
    });
}

fn uniforms_and_generics(devices: &[Device]) {
    let x = matrix(200, 2, 7);
    let y = column(200, 8);
    let shift = [0.25, -0.5];
    assert_eq!(awkward::VARIABLES, ["gain[0]", "gain[1]", "w[0][0]", "w[1][0]"]);
    let terms = [Term::Fixed(&[1.5]), Term::Free(0, None), Term::Linear(x.view(), 1, None), Term::Free(3, None)];
    let [gain_0, gain_1, w_0, w_1] = terms.map(Term::binding);
    let bindings =
        awkward::Bindings { w: [[w_0], [w_1]], shift, gain: [gain_0, gain_1], bindings: &y, model: 2.0, send: [3.0] };
    check(devices, &bindings.model().unwrap(), &terms, |i, v| {
        jet!(awkward::row::order2::<f64>([[v[2]], [v[3]]], shift, [v[0], v[1]], y[i], 2.0, 3.0))
    });
}

/// With nothing that varies by row there is one row, and the answers are exact.
fn structural_zeros(devices: &[Device]) {
    let pairs_a = [0, 1].map(Binding::free);
    let pairs_b = [2, 3].map(Binding::free);
    let model = flat::Bindings { pairs_a, pairs_b }.model().unwrap();
    let fixed = flat::Bindings { pairs_a: [1.0, 2.0].map(Binding::fixed), pairs_b: [3.0, 4.0].map(Binding::fixed) };
    let fixed = fixed.model().unwrap();
    let at = [1.0, 2.0, 3.0, 4.0];
    for device in devices {
        let out = model.order2(device, &at).unwrap();
        assert_eq!((out.value, out.gradient.to_vec()), (15.0, vec![1.0, 4.0, 2.0, 0.0]));
        assert_eq!(out.hessian, Array2::<f64>::zeros((4, 4)));
        assert_eq!(model.hessian_vector(device, &at, &at).unwrap().product.to_vec(), [0.0; 4]);
        let out = fixed.order2(device, &[0.0; 0]).unwrap();
        assert_eq!((out.value, out.hessian.shape()), (15.0, &[0, 0][..]));
    }
}

fn layouts(devices: &[Device]) {
    let rows = 1100;
    let width = 10;
    let x = matrix(rows, width, 5);
    let mut by_column = Array2::zeros((rows, width).f());
    let mut sparse = Array2::from_elem((2 * rows, 3 * width), f64::NAN);
    by_column.assign(&x);
    sparse.slice_mut(s![..;-2, ..;-3]).assign(&x);
    let expected = passes(&weibull_model(x.view()), &devices[0]);

    let one_row = x.slice(s![..1, ..]);
    let times = matrix(rows, 2, 6);
    let same_rows = |x: Binding<'_>, log_time: ArrayView2<'_, f64>, device| {
        let bindings =
            weibull::Bindings { eta: x, log_scale: Binding::free(width), log_time: log_time.column(1), event: 1.0 };
        passes(&bindings.model().unwrap(), device)
    };
    let repeated = one_row.broadcast((rows, width)).unwrap();
    let by_column_times = times.t().as_standard_layout().into_owned();
    let expected_same = same_rows(Binding::linear(repeated.to_owned(), 0), by_column_times.t(), &devices[0]);
    for device in devices {
        for x in [by_column.view(), sparse.slice(s![..;-2, ..;-3])] {
            assert!(passes(&weibull_model(x), device) == expected, "strides {:?} on {device:?}", x.strides());
        }
        for x in [one_row, repeated] {
            assert!(same_rows(Binding::linear(x, 0), times.view(), device) == expected_same, "{device:?}");
        }
    }
}

fn the_lowest_row_is_refused(devices: &[Device]) {
    let x = matrix(9001, 3, 5);
    let [at, u] = point(4);
    for bad in [&[0][..], &[9000], &[8999, 4097, 4100], &[1023, 1024, 7000]] {
        let mut event = events(9001);
        bad.iter().for_each(|&row| event[row] = 0.5);
        let eta = Binding::linear(&x, 0);
        let log_scale = Binding::free(3);
        let model = weibull::Bindings { eta, log_scale, log_time: 0.0, event }.model().unwrap();
        let row = *bad.iter().min().unwrap() as u64;
        let message = "event must be 0 or 1";
        let refused = |kernel| Error::Refused { kernel, row, message };
        for device in devices {
            assert_eq!(model.order0(device, &at).unwrap_err(), refused("weibull::order0"));
            assert_eq!(model.order2(device, &at).unwrap_err(), refused("weibull::order2"));
            assert_eq!(model.hessian_vector(device, &at, &u).unwrap_err(), refused("weibull::order2"));
        }
    }
}
