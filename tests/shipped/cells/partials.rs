//! The partials, against the differences that `scripts/cell_cases.py` takes with mpmath.

use fastrand::Rng;
use rowjet::cells::{Index, Partition, Rows, Slots, Spline};
use rowjet::ndarray::{Array1, Array2, Array3, s};
use rowjet::{Device, DeviceArray};
use serde_json::Value;

use crate::direct::Basis;

on_every_device!(partials_are_mpmaths, without_splines_two_are_not_zero, any_rows_and_buffers_give_the_same_bits);

pub fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |parts| parts.iter().flat_map(numbers).collect())
}

fn partials_are_mpmaths(device: &Device) {
    let case: Value = serde_json::from_str(include_str!("../../data/cells.json")).unwrap();
    let model = &case["model"];
    let count = |value: &Value| value.as_u64().unwrap() as usize;
    let [(h, h_coefficients, h_slots), (w, w_coefficients, w_slots)] = ["h", "w"].map(|name| {
        let knots = numbers(&model[name]["knots"]);
        let coefficients = numbers(&model[name]["coefficients"]);
        let basis = Array3::from_shape_vec((coefficients.len(), knots.len() - 1, 4), numbers(&model[name]["basis"]));
        let slots = count(&model[name]["first_slot"])..count(&model[name]["first_slot"]) + coefficients.len();
        (Spline::new(&knots, &basis.unwrap()).unwrap(), coefficients, slots)
    });
    let index = Index::new(numbers(&model["scale"])[0], Some(&h), Some(&w)).unwrap();
    let pairs = Array1::from(numbers(&model["rows"]));
    let rows = Rows::new(pairs.slice(s![..;2]), pairs.slice(s![1..;2])).h(h_coefficients).w(w_coefficients);
    let slots = Slots::new(count(&model["slots"]), count(&model["b_slot"])).h(h_slots).w(w_slots);

    let partition = index.partition(device, &rows).unwrap();
    let partials = index.partials(device, &rows, &partition, &slots).unwrap();
    let cells = case["cells"].as_array().unwrap();
    assert_eq!(partials.shape(), [cells.len(), numbers(&cells[0]["partials"]).len()]);
    for (at, cell) in cells.iter().enumerate() {
        let got = partition.cells.slice(s![at, 2..6]).into_iter().chain(partials.slice(s![at, ..]));
        let wanted = [numbers(&cell["eta"]), numbers(&cell["partials"])].concat();
        for (position, (&got, wanted)) in got.zip(wanted).enumerate() {
            let tolerance = if wanted == 0.0 { 0.0 } else { 1e-14 * wanted.abs().max(1.0) };
            assert!((got - wanted).abs() <= tolerance, "cell {at}, number {position}: {got:e} is not {wanted:e}");
        }
    }
}

fn without_splines_two_are_not_zero(device: &Device) {
    let index = Index::new(0.7, None, None).unwrap();
    let rows = Rows::new(0.3, -1.1);
    let partition = index.partition(device, &rows).unwrap();
    for (count, b) in [(1, 0), (3, 2)] {
        let mut wanted = vec![0.0; 12 + 40 * count];
        (wanted[0], wanted[12 + 4 * b + 1]) = (0.7, 0.7);
        assert_eq!(
            index.partials(device, &rows, &partition, &Slots::new(count, b)).unwrap().as_slice().unwrap(),
            wanted
        );
    }
}

/// Sixteen parameters let the CPU take them in whole vectors.
fn any_rows_and_buffers_give_the_same_bits(device: &Device) {
    let rng = &mut Rng::with_seed(3);
    let [h, w] = [[-1.0, 0.0, 0.4, 1.0], [-2.0, -0.5, 0.3, 2.0]].map(|knots| Basis::random(rng, &knots, 5).spline());
    let index = Index::new(0.7, Some(&h), Some(&w)).unwrap();
    let slots = Slots::new(16, 15).w(0..5).h(7..12);
    let [mut a, b] = [(); 2].map(|()| Array1::from_shape_simple_fn(20, || 2.0 * rng.f64() - 1.0));
    a[6] = f64::NAN;
    let rows = Rows::new(&a, &b).h([0.3; 5]).w([-0.2; 5]);
    let cpu = rowjet_test_support::cpu();
    let partition = index.partition(&cpu, &rows).unwrap();
    let whole = index.partials(&cpu, &rows, &partition, &slots).unwrap().mapv(f64::to_bits);

    // Each slot is the same wherever it stands, and however many others there are.
    let fewer = index.partials(device, &rows, &partition, &Slots::new(6, 0).h(1..6)).unwrap().mapv(f64::to_bits);
    for block in 0..10 {
        assert_eq!(
            fewer.slice(s![.., 16 + 24 * block..36 + 24 * block]),
            whole.slice(s![.., 40 + 64 * block..60 + 64 * block])
        );
    }

    let some = Partition { cells: &partition.cells, offsets: partition.offsets.slice(s![5..=9]), status: () };
    let mut out = Array2::from_elem((40, slots.width()), 9.0);
    let count = *index
        .partials_into(device, &Rows::new(a.slice(s![5..9]), b.slice(s![5..9])), &some, &slots, &mut out)
        .unwrap();
    assert_eq!(out.slice(s![..count, ..]).mapv(f64::to_bits), whole.slice(s![some.offsets[0]..some.offsets[4], ..]));
    assert!(count == 27 && out.slice(s![count.., ..]).iter().all(|&rest| rest == 9.0));

    if rowjet_test_support::is_gpu(device) {
        let resident = index.partition_resident(device, &rows).unwrap();
        assert_eq!(
            index.partials_resident(device, &rows, &resident, &slots).unwrap().to_host().unwrap().mapv(f64::to_bits),
            whole
        );
        assert_eq!(index.partials(device, &rows, &resident, &slots).unwrap().mapv(f64::to_bits), whole);
        let mut out = DeviceArray::zeros(device, whole.shape()).unwrap();
        index.partials_into(device, &rows, &partition, &slots, &mut out).unwrap();
        assert_eq!(out.to_host().unwrap().mapv(f64::to_bits), whole);
    }
}
