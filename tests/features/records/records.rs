//! Records in host memory.

use rowjet_runtime::half::f16;
use rowjet_runtime::ndarray::{Array1, Array2, Array3, ShapeBuilder, s};
use rowjet_runtime::{Device, Error};

use crate::{declarations, divisors, walk, wide};

on_every_device!(
    pushes_follow_loops_branches_and_returns,
    each_field_has_its_own_array,
    long_records_come_from_a_batch_of_two_axes,
    buffers_may_be_longer_and_strided_offsets_work,
    mistakes_are_named
);

/// What rustc's `divisors` gives for these rows.
pub fn expected(n: &[u32], most: usize) -> divisors::Order0<Vec<bool>, Vec<usize>, Vec<u32>> {
    let mut out = divisors::Order0 { value: Vec::new(), offsets: vec![0], found: Vec::new() };
    for &n in n {
        let mut found = Vec::new();
        out.value.push(declarations::divisors(n, most, &mut found));
        out.found.extend(found);
        out.offsets.push(out.found.len());
    }
    out
}

pub fn flat(out: &divisors::Order0) -> divisors::Order0<Vec<bool>, Vec<usize>, Vec<u32>> {
    let value = out.value.iter().copied().collect();
    let offsets = out.offsets.iter().copied().collect();
    divisors::Order0 { value, offsets, found: out.found.iter().copied().collect() }
}

fn pushes_follow_loops_branches_and_returns(device: &Device) {
    for (rows, most) in [(0, 9), (1, 9), (3001, 5), (3001, 100)] {
        let n: Vec<u32> = (0..rows).map(|row| row * 7 % 361).collect();
        assert_eq!(flat(&divisors::Inputs { n: &n, most }.order0(device).unwrap()), expected(&n, most));
    }
    assert_eq!(flat(&divisors::Inputs { n: 12, most: 9 }.order0(device).unwrap()), expected(&[12], 9));
}

fn each_field_has_its_own_array(device: &Device) {
    let mut rng = fastrand::Rng::with_seed(1);
    let moves = Array2::from_shape_simple_fn((300, 70), || rng.f32() - 0.5);
    let out = walk::Inputs { start: 0.25_f32, moves: &moves }.order0(device).unwrap();
    let mut path = Vec::new();
    for (row, moves) in moves.rows().into_iter().enumerate() {
        declarations::walk(0.25, &moves.to_vec(), &mut path);
        assert_eq!(out.offsets[row + 1], path.len());
    }
    assert_eq!(out.path_0.shape(), [path.len(), 3]);
    assert!(out.path_0.iter().eq(path.iter().flat_map(|record| &record.0)));
    assert!(out.path_1_step.iter().eq(path.iter().map(|record| &record.1.step)));
    assert!(out.path_1_rising.iter().eq(path.iter().map(|record| &record.1.rising)));
    assert!(out.path_1_half.iter().eq(path.iter().map(|record| &record.1.half)));

    let shared = walk::Inputs { start: [-9.0, 1.0], moves: [0.5, -2.0] }.order0::<f64>(device).unwrap();
    assert_eq!((shared.offsets.as_slice().unwrap(), shared.path_1_half[0]), (&[0, 0, 1][..], f16::from_f32(1.5)));
}

fn long_records_come_from_a_batch_of_two_axes(device: &Device) {
    let mut rng = fastrand::Rng::with_seed(2);
    let x = Array3::from_shape_simple_fn((5, 7, 20).f(), || 0.35 * rng.f64());
    let out = wide::Inputs { x: &x }.order0(device).unwrap();
    let mut lines = Vec::new();
    for (row, x) in x.rows().into_iter().enumerate() {
        declarations::wide(std::array::from_fn(|at| x[at]), &mut lines);
        assert_eq!(out.offsets[row + 1], lines.len());
    }
    assert_eq!(out.lines.as_slice().unwrap(), lines.as_flattened().as_flattened());
}

fn buffers_may_be_longer_and_strided_offsets_work(device: &Device) {
    let n = [12, 0, 30];
    let mut offsets = Array1::from_elem(8, 77);
    let wanted = expected(&n, 99);
    let mut out = divisors::Order0 { value: [false; 3], offsets: offsets.slice_mut(s![..;-2]), found: [77; 40] };
    let total = *divisors::Inputs { n, most: 99 }.order0_into(device, &mut out).unwrap();
    assert_eq!((&out.found[..total], out.offsets.to_vec()), (&wanted.found[..], wanted.offsets));
    assert!(out.found[total..].iter().chain(&[77]).all(|&rest| rest == 77));
    assert_eq!(offsets.slice(s![..;2]).to_vec(), [77; 4]);
}

fn mistakes_are_named(device: &Device) {
    let refused = divisors::Inputs { n: [5, 1000, 1000], most: 9 }.order0(device).unwrap_err();
    assert!(matches!(refused, Error::Refused { row: 1, message: "1000 is refused", .. }), "{refused}");

    let inputs = divisors::Inputs { n: [5, 4], most: 9 };
    let mut short = divisors::Order0::zeros(&[2], 7).unwrap();
    let error = inputs.order0_into(device, &mut short).unwrap_err().to_string();
    assert_eq!(error, "divisors::order0: the rows push 8 records, but the output `found` has room for 7");
    assert_eq!((flat(&short).offsets, flat(&short).found), (vec![0, 3, 8], vec![0; 7]));

    let mut found = Array1::zeros(20);
    let mut scattered = divisors::Order0 { value: [false; 2], offsets: [0; 3], found: found.slice_mut(s![..;2]) };
    assert!(matches!(inputs.order0_into(device, &mut scattered), Err(Error::RecordLayout { output: "found", .. })));
    let mut misshapen = divisors::Order0 { value: [false; 2], offsets: [0; 3], found: [[0; 2]; 9] };
    assert!(matches!(inputs.order0_into(device, &mut misshapen), Err(Error::OutputShape { output: "found", .. })));
    let mut few = divisors::Order0 { value: [false; 2], offsets: [0; 2], found: [0; 9] };
    assert!(matches!(inputs.order0_into(device, &mut few), Err(Error::OutputShape { output: "offsets", .. })));
}
