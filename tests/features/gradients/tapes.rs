//! Rows that find out how much memory they need as they run, and the limit on that.

use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_runtime::{Binding, Device, Error, Reduce};
use rowjet_test_support::assert_same_bits;

use crate::{advance, assert_near, declarations, history, numbers, relax};

on_every_device!(
    later_rows_may_need_much_more,
    the_bits_do_not_depend_on_the_limit,
    a_row_past_the_limit_is_an_error,
    an_update_is_made_once,
    a_model_keeps_an_array_of_any_length,
);

/// The same device with another limit.
fn with_limit(device: &Device, bytes: usize) -> Device {
    let builder = Device::builder().policy(device.policy()).cpu_path(device.cpu_path()).threads(device.threads());
    builder.scratch_limit(bytes).build().unwrap()
}

/// Few steps in most rows, and ever more in some, which no look at a few rows would find.
fn uneven_steps(rows: usize) -> Array1<u32> {
    (0..rows as u32).map(|row| if row % 61 == 37 { 4 * row } else { row % 3 }).collect()
}

/// The gradient of `relax`: the product of the cosines on the way.
fn slopes(x: &Array2<f64>, steps: &Array1<u32>) -> Array2<f64> {
    Array2::from_shape_fn(x.dim(), |(row, entry)| {
        let path = std::iter::successors(Some(x[[row, entry]]), |u| Some(u.sin()));
        path.take(steps[row] as usize).map(f64::cos).product()
    })
}

fn later_rows_may_need_much_more(device: &Device) {
    for (rows, len) in [(1, 70), (38, 1), (300, 5)] {
        let x = numbers((rows, len), 1);
        let steps = uneven_steps(rows) + 1;
        let out = relax::Inputs { x: &x, steps: &steps }.order1(device).unwrap();
        assert_near(&out.gradient_x, &slopes(&x, &steps));

        let last = relax::row::order1(x.row(rows - 1).as_slice().unwrap(), steps[rows - 1]).unwrap();
        assert_eq!(last.value, out.value[rows - 1]);
        assert!(last.gradient_x.iter().eq(out.gradient_x.iter().skip((rows - 1) * len)));
    }
}

fn the_bits_do_not_depend_on_the_limit(device: &Device) {
    let inputs = relax::Inputs { x: numbers((300, 5), 1), steps: uneven_steps(300) };
    let stored = inputs.order1(device).unwrap();
    let reduced = inputs.order1_reduced(device, Reduce::SUM).unwrap();
    // The longest row has 5,620 sines. So this leaves room for it, but not for a tile of them on each thread.
    let tight = with_limit(device, 200_000);
    assert_same_bits(&inputs.order1(&tight).unwrap().gradient_x, &stored.gradient_x);
    assert_same_bits(&inputs.order1_reduced(&tight, Reduce::SUM).unwrap().gradient_x, &reduced.gradient_x);
}

fn a_row_past_the_limit_is_an_error(device: &Device) {
    const LIMIT: usize = 100_000;
    let tight = with_limit(device, LIMIT);
    let mut steps = Array1::from_elem(100, 2);
    steps[70] = 20_000;
    let inputs = relax::Inputs { x: numbers((100, 5), 1), steps };
    let error = inputs.order1(&tight).unwrap_err();
    let Error::ScratchLimit { kernel: "relax::order1", bytes, limit: LIMIT, .. } = error else { panic!("{error}") };
    assert!(bytes > LIMIT);
    // The value needs no tape, and the device is as usable as before.
    assert_eq!(inputs.order0(&tight).unwrap().value, inputs.order0(device).unwrap().value);

    for count in [1 << 40, usize::MAX] {
        let endless = history::Inputs { eta: 0.0, count: [1, 2, count, 4] }.order0(device);
        assert!(matches!(endless, Err(Error::ScratchLimit { limit: 0x1_0000_0000, .. })), "{endless:?}");
    }
}

#[test]
fn a_row_function_has_the_default_limit() {
    let error = history::row::order0(0.0, 1 << 40).unwrap_err();
    assert!(matches!(error, Error::ScratchLimit { limit: 0x1_0000_0000, .. }), "{error}");
}

fn an_update_is_made_once(device: &Device) {
    const ROWS: usize = 300;
    // Small whole numbers, so that every sum is exact.
    let w = [1.0, -2.0, 3.0];
    let steps = uneven_steps(ROWS).mapv(|steps| steps as usize);
    let start = Array1::from_shape_fn(ROWS, |row| (row % 7) as f64);
    let mut end = start.clone();
    let values: Vec<f64> = (0..ROWS).map(|row| declarations::advance(&mut end[row], &w, steps[row])).collect();
    // The sum is a quadratic in each weight, so a central difference is its slope.
    let total = |w: &[f64]| (0..ROWS).map(|row| declarations::advance(&mut { start[row] }, w, steps[row])).sum::<f64>();
    let moved =
        |entry: usize, by: f64| total(&std::array::from_fn::<_, 3, _>(|i| w[i] + if i == entry { by } else { 0.0 }));
    let gradient = [0, 1, 2].map(|entry| (moved(entry, 1.0) - moved(entry, -1.0)) / 2.0);

    let mut state = start.clone();
    let out = advance::Inputs { state: &mut state, w, steps: &steps }.order1(device).unwrap();
    assert_eq!(state, end);
    assert!(out.value.iter().eq(&values) && out.gradient_w.iter().eq(&gradient));

    let mut state = start.clone();
    let out = advance::Inputs { state: &mut state, w, steps: &steps }.order0(device).unwrap();
    assert_eq!(state, end);
    assert!(out.value.iter().eq(&values));

    let mut state = start[281];
    assert_eq!(advance::row::order1(&mut state, &w, steps[281]).unwrap().value, values[281]);
    assert_eq!(state, end[281]);
}

fn a_model_keeps_an_array_of_any_length(device: &Device) {
    const ROWS: usize = 2100;
    // Small whole numbers, so that every sum is exact.
    let x = numbers((ROWS, 2), 1).mapv(|number| (3.0 * number).round());
    let coefficients = Array1::from(vec![2.0, -1.0]);
    let count = Array1::from_shape_fn(ROWS, |row| if row % 700 == 650 { row } else { row % 4 });
    let eta = x.dot(&coefficients);
    let slope = |row: usize| (0..count[row]).map(|i| 2.0 * (eta[row] - i as f64)).sum::<f64>();
    let curvature =
        |(i, j): (usize, usize)| (0..ROWS).map(|row| 2.0 * count[row] as f64 * x[[row, i]] * x[[row, j]]).sum();

    let model = history::Bindings { eta: Binding::linear(&x, 0), count: &count }.model().unwrap();
    let out = model.order2(device, &coefficients).unwrap();
    assert_eq!(out.value, (0..ROWS).map(|row| declarations::history(eta[row], count[row])).sum::<f64>());
    assert_eq!(out.gradient, Array1::from_shape_fn(ROWS, slope).dot(&x));
    assert_eq!(out.hessian, Array2::<f64>::from_shape_fn((2, 2), curvature));

    let past_the_limit = model.order2(&with_limit(device, 10_000), &coefficients);
    assert!(matches!(past_the_limit, Err(Error::ScratchLimit { .. })), "{past_the_limit:?}");
}
