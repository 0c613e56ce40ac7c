//! Slices, blocks, records, reductions and models, which need NVRTC on a GPU.

use rowjet_runtime::ndarray::{Array1, Array2, Axis};
use rowjet_runtime::{Binding, Device, Reduce};
use rowjet_test_support::{assert_close, assert_same_bits, cpu};

use crate::programs::{binomial, filtered, histogram, median, sieve};
use crate::rows::binomial_closed_form;
use crate::{ROWS, declarations, matrix, row_of};

on_every_device!(
    a_histogram_of_each_slice_and_of_all,
    a_sort_carries_derivatives_along,
    a_block_of_any_width,
    records_are_pushed_between_accesses,
    derivatives_are_summed,
    a_model_is_summed_in_one_pass,
);

fn a_histogram_of_each_slice_and_of_all(device: &Device) {
    let x = matrix(1, 1003, 50);
    let inputs = histogram::Inputs { x: &x };
    let out = inputs.order0(device).unwrap();
    for (row, own) in x.rows().into_iter().enumerate() {
        assert_eq!(row_of(&out.value, row), declarations::histogram(&own.to_vec()));
    }
    assert_eq!(inputs.order0_reduced(device, Reduce::SUM).unwrap().value, out.value.sum_axis(Axis(0)));
}

fn a_sort_carries_derivatives_along(device: &Device) {
    let x = matrix(2, ROWS, 90);
    let n = Array1::from_shape_fn(ROWS, |row| 1 + row * 29 % 90);
    let out = median::Inputs { x: &x, n: &n, centre: 0.4 }.order2(device).unwrap();
    for row in 0..ROWS {
        let mut own = x.row(row).to_vec();
        assert_eq!(out.value[row], declarations::median(&own, n[row], 0.4));
        own[..n[row]].sort_by(|a, b| (a - 0.4).abs().total_cmp(&(b - 0.4).abs()));
        assert_eq!(out.gradient(0)[row], -2.0 * (own[n[row] / 2] - 0.4));
        assert_eq!(out.hessian(0, 0)[row], 2.0);
    }
}

fn a_block_of_any_width(device: &Device) {
    // After r rounds an impulse at 0 has become C(i + r − 1, i)·decayⁱ at i.
    let height = 11;
    let signal = Array2::from_shape_fn((height, 512), |(row, i)| if i == 0 { 1.0 + row as f64 } else { 0.0 });
    let position = Array1::from_shape_fn(height, |row| 25 * row);
    for width in [1, 5, 16] {
        let rounds = Array1::from_shape_fn(width, |column| (1 + column * 3 % 4) as u32);
        let decay = 0.9 + 0.1 * matrix(3, height, width);
        let inputs = filtered::Inputs { signal: &signal, position: &position, rounds: &rounds, decay: &decay };
        let out = inputs.order1(device).unwrap();
        for ((row, column), &decay) in decay.indexed_iter() {
            let own = std::array::from_fn(|i| signal[[row, i]]);
            let i = position[row];
            assert_eq!(out.value[[row, column]], declarations::filtered(own, i, rounds[column], decay));
            let ways: f64 = (1..rounds[column]).map(|round| (i as f64 + f64::from(round)) / f64::from(round)).product();
            let slope = own[0] * ways * i as f64 * decay.powi(i as i32 - 1);
            assert_close(out.gradient(0)[[row, column]], slope, 1e-12 * slope);
        }
    }
}

fn records_are_pushed_between_accesses(device: &Device) {
    let n = Array1::from_shape_fn(ROWS, |row| row * 47 % 201);
    let out = sieve::Inputs { n: &n }.order0(device).unwrap();
    let mut all = Vec::new();
    for row in 0..ROWS {
        assert_eq!(out.offsets[row], all.len());
        assert_eq!(row_of(&out.value, row), declarations::sieve(n[row], &mut all));
    }
    assert_eq!(out.primes.iter().copied().collect::<Vec<_>>(), all);
}

fn derivatives_are_summed(device: &Device) {
    let n = Array1::from_shape_fn(5000, |row| 3 + row % 40);
    let inputs = binomial::Inputs { p: 0.3, n: &n, k: 3 };
    let total = inputs.order2_reduced(device, Reduce::SUM).unwrap();
    for (order, got) in [&total.value, &total.gradient, &total.hessian].into_iter().enumerate() {
        let wanted: f64 = n.iter().map(|&n| binomial_closed_form(0.3, n, 3)[order]).sum();
        assert_close(got.sum(), wanted, 1e-11 * wanted.abs());
    }
    assert_same_bits(&total.hessian, &inputs.order2_reduced(&cpu(), Reduce::SUM).unwrap().hessian);
}

fn a_model_is_summed_in_one_pass(device: &Device) {
    let rows = 2500;
    let x = 0.3 * matrix(4, rows, 2) + 0.1;
    let n = Array1::from_shape_fn(rows, |row| 3 + row % 40);
    let coefficients = [0.5, 1.0];
    let model = binomial::Bindings { p: Binding::linear(&x, 0), n: &n, k: 3 }.model().unwrap();
    let got = model.order2(device, &coefficients).unwrap();
    let mut value = 0.0;
    let mut gradient = 0.0;
    let mut hessian = 0.0;
    for (x, &n) in x.rows().into_iter().zip(&n) {
        let [chance, slope, curvature] = binomial_closed_form(x[0] * coefficients[0] + x[1] * coefficients[1], n, 3);
        value += chance;
        gradient += slope * x[1];
        hessian += curvature * x[0] * x[1];
    }
    for (got, wanted) in [(got.value, value), (got.gradient[1], gradient), (got.hessian[[0, 1]], hessian)] {
        assert_close(got, wanted, 1e-10 * wanted.abs());
    }
    assert_eq!(got.hessian, model.order2(&cpu(), &coefficients).unwrap().hessian);
}
