//! Plain rows, which have PTX as well as CUDA.

use std::f64::consts::PI;

use rowjet_runtime::ndarray::{Array1, Array2, Array3};
use rowjet_runtime::{Device, Error};
use rowjet_test_support::{assert_close, assert_same_bits, cpu};

use crate::declarations::{self, CELLS};
use crate::programs::{binomial, chase, collisions, determinant, heat, tally, tridiagonal};
use crate::{ROWS, matrix, row_of};

in_every_format!(
    each_row_takes_its_own_number_of_steps,
    arguments_and_results_keep_their_shapes,
    a_matrix_is_indexed_where_it_is,
    lanes_go_their_own_ways,
    a_number_is_updated_in_place,
    an_array_is_updated_in_place,
    derivatives_pass_through_ragged_loops,
    the_lowest_row_with_an_index_out_of_range_is_named,
);

/// n·(n − 1)·…, with this many factors.
fn falling(n: usize, factors: usize) -> f64 {
    (0..factors).map(|factor| n as f64 - factor as f64).product()
}

fn each_row_takes_its_own_number_of_steps(device: &Device) {
    // A sine that is 0 at both ends is multiplied by 1 + rate·eigenvalue in each step.
    let frequency = |row: usize| PI * (100 + row) as f64 / (CELLS - 1) as f64;
    let start = Array2::from_shape_fn((ROWS, CELLS), |(row, i)| (frequency(row) * i as f64).sin());
    let rate = Array1::from_shape_fn(ROWS, |row| 0.1 + 0.001 * row as f64);
    let steps = Array1::from_shape_fn(ROWS, |row| (row * 5 % 7) as u32);
    let inputs = heat::Inputs { start: &start, rate: &rate, steps: &steps };
    let out = inputs.order4(device).unwrap();
    let along = inputs.hessian_vector(device, [3.0]).unwrap();
    for row in 0..ROWS {
        let own: [f64; CELLS] = std::array::from_fn(|i| start[[row, i]]);
        assert_eq!(row_of(&out.value, row), declarations::heat(own, rate[row], steps[row]));
        let eigenvalue = 2.0 * frequency(row).cos() - 2.0;
        let steps = steps[row] as usize;
        let factor = |order: usize| {
            let power = (1.0 + rate[row] * eigenvalue).powi(steps as i32 - order as i32);
            falling(steps, order) * eigenvalue.powi(order as i32) * power
        };
        let blocks = [&out.jacobian, &out.hessian, &out.third, &out.fourth, &along.product];
        for (block, factor) in blocks.into_iter().zip([factor(1), factor(2), factor(3), factor(4), 3.0 * factor(2)]) {
            // The ends never change, so they have no entries.
            let entries = row_of(block, row);
            assert_eq!(entries.len(), CELLS - 2);
            entries.iter().zip(&own[1..]).for_each(|(&got, start)| assert_close(got, factor * start, 1e-8));
        }
    }
    assert_same_bits(&out.fourth, &inputs.order4(&cpu()).unwrap().fourth);
}

fn arguments_and_results_keep_their_shapes(device: &Device) {
    let diagonal = 2.0 + matrix(1, ROWS, 500);
    // By columns, so that a row's numbers are not next to each other.
    let x = matrix(2, 500, ROWS).reversed_axes();
    let wide = tridiagonal::Inputs { diagonal: &diagonal, x: &x }.order0::<f64>(device).unwrap();
    let narrow_inputs = tridiagonal::Inputs { diagonal: diagonal.mapv(|it| it as f32), x: x.mapv(|it| it as f32) };
    let narrow = narrow_inputs.order0::<f32>(device).unwrap();
    for row in 0..ROWS {
        let [diagonal, x] = [&diagonal, &x].map(|numbers| std::array::from_fn(|i| numbers[[row, i]]));
        assert_eq!(row_of(&wide.value, row), declarations::tridiagonal(diagonal, x));
        assert_eq!(row_of(&wide.value, row), tridiagonal::row::order0(diagonal, x).unwrap().value);
        let [diagonal, x] = [diagonal, x].map(|numbers| numbers.map(|it| it as f32));
        assert_eq!(row_of(&narrow.value, row), declarations::tridiagonal(diagonal, x));
    }
}

fn a_matrix_is_indexed_where_it_is(device: &Device) {
    // I + v·vᵀ has determinant 1 + v·v. Only the lower triangle is read.
    let v = matrix(3, ROWS, 24);
    let a = Array3::from_shape_fn((ROWS, 24, 24), |(row, i, j)| match j <= i {
        true => f64::from(i == j) + v[[row, i]] * v[[row, j]],
        false => f64::NAN,
    });
    let out = determinant::Inputs { a: &a }.order0(device).unwrap();
    for row in 0..ROWS {
        let own = std::array::from_fn(|i| std::array::from_fn(|j| a[[row, i, j]]));
        assert_eq!(out.value[row], declarations::determinant(own));
        assert_close(out.value[row], 1.0 + v.row(row).dot(&v.row(row)), 1e-12);
    }
}

fn lanes_go_their_own_ways(device: &Device) {
    let weights = std::array::from_fn(|i| (i * i % 23) as i32 - 9);
    let start = Array1::from_shape_fn(1000, |row| row * 37 % 200);
    let limit = Array1::from_shape_fn(1000, |row| (row * row % 300) as i32 - 200);
    let out = chase::Inputs { weights, start: &start, limit: &limit }.order0(device).unwrap();
    for row in 0..1000 {
        assert_eq!((out.value_0[row], out.value_1[row]), declarations::chase(weights, start[row], limit[row]));
    }
    let early = out.value_0.iter().zip(&limit).filter(|(sum, limit)| sum > limit).count();
    assert!((100..900).contains(&early), "{early} rows return early");
}

fn a_number_is_updated_in_place(device: &Device) {
    let before: Vec<u32> = (0..ROWS as u32).collect();
    let draws: Vec<u32> = before.iter().map(|row| row * 13 % 90).collect();
    let mut inputs = collisions::Inputs { state: before.clone(), draws: &draws };
    let out = inputs.order0(device).unwrap();
    for row in 0..ROWS {
        let mut state = before[row];
        assert_eq!(out.value[row], declarations::collisions(&mut state, draws[row]));
        assert_eq!(inputs.state[row], state);
    }
}

fn an_array_is_updated_in_place(device: &Device) {
    let before = Array2::from_shape_fn((ROWS, 128), |(row, i)| (1000 * row + i) as u32);
    let seed = Array1::from_shape_fn(ROWS, |row| 7 * row as u32);
    let draws = Array1::from_shape_fn(ROWS, |row| (row * 13 % 90) as u32);
    let mut inputs = tally::Inputs { counts: before.clone(), seed: &seed, draws: &draws };
    let out = inputs.order0(device).unwrap();
    for row in 0..ROWS {
        let mut counts = std::array::from_fn(|i| before[[row, i]]);
        assert_eq!(out.value[row], declarations::tally(&mut counts, seed[row], draws[row]));
        assert_eq!(inputs.counts.row(row).to_vec(), counts);
    }
}

/// The binomial probability, and its first two derivatives.
pub fn binomial_closed_form(p: f64, n: usize, k: usize) -> [f64; 3] {
    let chance = falling(n, k) / falling(k, k) * p.powi(k as i32) * (1.0 - p).powi((n - k) as i32);
    let successes = k as f64;
    let failures = (n - k) as f64;
    let score = successes / p - failures / (1.0 - p);
    let curvature = -successes / (p * p) - failures / ((1.0 - p) * (1.0 - p));
    [chance, chance * score, chance * (score * score + curvature)]
}

fn derivatives_pass_through_ragged_loops(device: &Device) {
    let p = Array1::from_shape_fn(ROWS, |row| 0.2 + 0.005 * row as f64);
    let n = Array1::from_shape_fn(ROWS, |row| row * 31 % 99);
    let k = Array1::from_shape_fn(ROWS, |row| (p[row] * n[row] as f64) as usize);
    let inputs = binomial::Inputs { p: &p, n: &n, k: &k };
    let out = inputs.order2(device).unwrap();
    for row in 0..ROWS {
        let [_, slope, curvature] = binomial_closed_form(p[row], n[row], k[row]);
        assert_eq!(out.value[row], declarations::binomial(p[row], n[row], k[row]));
        assert_close(out.gradient(0)[row], slope, 1e-12);
        assert_close(out.hessian(0, 0)[row], curvature, 1e-11);
    }
    assert_same_bits(&out.hessian, &inputs.order2(&cpu()).unwrap().hessian);
}

fn the_lowest_row_with_an_index_out_of_range_is_named(device: &Device) {
    let n = Array1::from_shape_fn(ROWS, |row| if row == 37 || row == 70 { usize::MAX } else { 20 });
    let outcome = binomial::Inputs { p: 0.5, n, k: 3 }.order1(device);
    let Err(Error::Refused { row, message, .. }) = outcome else { panic!("the rows were not refused") };
    assert_eq!((row, message), (37, "index out of range for the array `chance`"));
}
