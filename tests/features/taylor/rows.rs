//! Programs with data for each row: against closed forms, and against calls on each row alone.

use rowjet_runtime::ndarray::{Array1, Array2, Array3, ArrayView1, Axis, array, s};
use rowjet_runtime::{Device, Directions, Error, Laplacian, Taylor};
use rowjet_test_support::{cpu_with_threads, on_both_devices, on_every_device};

use crate::programs::{bump, cubed, network, network_at, picked};
use crate::{assert_close, cpu, matrix, signs, uniform};

on_every_device!(
    each_point_has_its_closed_forms,
    long_arrays_vary_by_row,
    ragged_slices_vary_by_row,
    each_row_has_the_bits_that_it_has_alone,
    only_rows_that_are_off_centre_are_centred_again,
    an_empty_batch_gives_empty_results,
);

on_both_devices!(a_network_is_differentiated_at_many_points, many_rows_come_in_chunks, many_directions_come_in_chunks);

/// A function's value, gradient and Hessian at a point.
struct ClosedForm {
    value: f64,
    gradient: Array1<f64>,
    hessian: Array2<f64>,
}

impl ClosedForm {
    fn of_bump(x: ArrayView1<'_, f64>, centre: f64, rate: f64) -> Self {
        let offset = &x - centre;
        let value = (-rate * offset.dot(&offset)).exp();
        let hessian = (4.0 * rate * rate * outer(offset.view()) - 2.0 * rate * Array2::eye(x.len())) * value;
        Self { value, gradient: -2.0 * rate * value * offset, hessian }
    }

    /// v·H·v for each direction.
    fn curvatures(&self, v: &Array2<f64>) -> Array1<f64> {
        (v.dot(&self.hessian) * v).sum_axis(Axis(1))
    }

    #[track_caller]
    fn assert_coefficients(&self, got: &Taylor, row: usize, v: &Array2<f64>) {
        assert_all_close(got.c0.slice(s![row, ..]), &Array1::from_elem(v.nrows(), self.value));
        assert_all_close(got.c1.slice(s![row, ..]), &v.dot(&self.gradient));
        assert_all_close(got.c2.slice(s![row, ..]), &(0.5 * self.curvatures(v)));
    }

    #[track_caller]
    fn assert_estimate(&self, got: Laplacian, samples: &Array1<f64>) {
        let want = array![self.value, samples.mean().unwrap(), samples.var(1.0)];
        assert_all_close(array![got.value, got.estimate, got.variance].view(), &want);
        assert_eq!(got.samples, samples.len());
    }
}

fn outer(x: ArrayView1<'_, f64>) -> Array2<f64> {
    Array2::from_shape_fn((x.len(), x.len()), |(i, j)| x[i] * x[j])
}

#[track_caller]
fn assert_all_close(got: ArrayView1<'_, f64>, want: &Array1<f64>) {
    assert_eq!(got.len(), want.len());
    got.iter().zip(want).for_each(|(&got, &want)| assert_close(got, want, 1e-12 * want.abs().max(1.0)));
}

fn each_point_has_its_closed_forms(device: &Device) {
    let x = matrix(1, 21, 5);
    let centre = uniform(2, 21);
    let inputs = bump::Inputs { x: &x, centre: &centre, direction: 0.4 };
    let diagonals = inputs.hessian_diagonal::<f64>(device).unwrap().into_inner();
    assert_eq!(diagonals.shape(), [21, 5]);
    let guess = Array1::from(uniform(3, 5));
    let given = matrix(4, 70, 5);
    for (directions, v) in [(Directions::given(&given), &given), (Directions::rademacher(5, 70), &signs(5, 70, 5))] {
        let coefficients = inputs.taylor(device, &directions).unwrap();
        let plain = inputs.laplacian(device, &directions).unwrap();
        let with_own = inputs.laplacian_with_control(device, &directions, &diagonals).unwrap();
        let with_shared = inputs.laplacian_with_control(device, &directions, &guess).unwrap();
        assert_eq!(coefficients.c2.shape(), [21, 70]);
        assert_eq!(plain.shape(), [21]);
        for (row, &centre) in centre.iter().enumerate() {
            let want = ClosedForm::of_bump(x.row(row), centre, 0.4);
            let diagonal = want.hessian.diag().to_owned();
            let controlled = |guess: &Array1<f64>| want.curvatures(v) - (v * v).dot(guess) + guess.sum();
            assert_all_close(diagonals.slice(s![row, ..]), &diagonal);
            want.assert_coefficients(&coefficients, row, v);
            want.assert_estimate(plain[row], &want.curvatures(v));
            want.assert_estimate(with_own[row], &controlled(&diagonal));
            want.assert_estimate(with_shared[row], &controlled(&guess));
        }
    }
}

fn long_arrays_vary_by_row(device: &Device) {
    let weights = matrix(6, 19, 40) / 4.0;
    let x = Array1::from(uniform(7, 40));
    let inputs = cubed::Inputs { weights: &weights, x: &x };
    let directions = Directions::rademacher(8, 9);
    let coefficients = inputs.taylor(device, &directions).unwrap();
    let estimates = inputs.laplacian(device, &directions).unwrap();
    let v = signs(8, 9, 40);
    for (row, w) in weights.rows().into_iter().enumerate() {
        let sum = w.dot(&x);
        let want = ClosedForm { value: sum.powi(3), gradient: 3.0 * sum * sum * &w, hessian: 6.0 * sum * outer(w) };
        want.assert_coefficients(&coefficients, row, &v);
        want.assert_estimate(estimates[row], &want.curvatures(&v));
    }
}

fn ragged_slices_vary_by_row(device: &Device) {
    let x = uniform(9, 4);
    let picks = [2_u32, 0, 2, 3, 1, 1, 1];
    let offsets = [0_usize, 3, 3, 4, 7];
    let scale = [[1.0], [2.0], [-0.5], [3.0]];
    let inputs = picked::Inputs { picks, picks_offsets: offsets, x: &x, scale };
    let v = matrix(10, 11, 4);
    let coefficients = inputs.taylor(device, &Directions::given(&v)).unwrap();
    let estimates = inputs.laplacian(device, &Directions::given(&v)).unwrap();
    assert_eq!(estimates.shape(), [4]);
    for (row, [scale]) in scale.into_iter().enumerate() {
        let mut want = ClosedForm { value: 0.0, gradient: Array1::zeros(4), hessian: Array2::zeros((4, 4)) };
        for &pick in &picks[offsets[row]..offsets[row + 1]] {
            let i = pick as usize;
            want.value += scale * x[i].powi(3);
            want.gradient[i] += 3.0 * scale * x[i] * x[i];
            want.hessian[(i, i)] += 6.0 * scale * x[i];
        }
        want.assert_coefficients(&coefficients, row, &v);
        want.assert_estimate(estimates[row], &want.curvatures(&v));
    }
}

/// The batch has two axes, and each argument is broadcast along a different one.
fn each_row_has_the_bits_that_it_has_alone(device: &Device) {
    let x: Array3<f32> = matrix(11, 3, 6).mapv(|x| x as f32).insert_axis(Axis(1));
    let rates = [0.1_f32, 0.2, 0.3, 0.5, 0.8];
    let inputs = bump::Inputs { x: &x, centre: 0.25_f32, direction: rates };
    let directions = Directions::<f32>::rademacher(12, 333);
    let coefficients = inputs.taylor(device, &directions).unwrap();
    let diagonals = inputs.hessian_diagonal::<f32>(device).unwrap().into_inner();
    let estimates = inputs.laplacian_with_control(device, &directions, &diagonals).unwrap();
    assert_eq!(estimates.shape(), [3, 5]);
    let cpu = cpu_with_threads(1);
    for (i, j) in rowjet_runtime::ndarray::indices((3, 5)) {
        let alone = bump::Inputs { x: x.slice(s![i, 0, ..]), centre: 0.25_f32, direction: rates[j] };
        let want = alone.taylor(&cpu, &directions).unwrap();
        let diagonal = alone.hessian_diagonal::<f32>(&cpu).unwrap().into_inner();
        assert_eq!(coefficients.c1.slice(s![i, j, ..]).into_dyn(), want.c1);
        assert_eq!(coefficients.c2.slice(s![i, j, ..]).into_dyn(), want.c2);
        assert_eq!(diagonals.slice(s![i, j, ..]).into_dyn(), diagonal);
        assert_eq!(estimates[[i, j]], alone.laplacian_with_control(&cpu, &directions, &diagonal).unwrap()[[]]);
    }
}

fn only_rows_that_are_off_centre_are_centred_again(device: &Device) {
    // Row 0 sees only variable 0, whose first 64 samples are far from the rest. Row 1 sees only variable 1.
    let mut v = matrix(13, 1000, 40);
    v.slice_mut(s![..64, 0]).fill(0.0);
    v.slice_mut(s![64.., 0]).fill(1.0);
    let weights = Array2::from_shape_fn((2, 40), |(row, variable)| if row == variable { 0.7 } else { 0.0 });
    let x = [0.3; 40];
    let directions = Directions::given(&v);
    let estimates = cubed::Inputs { weights: &weights, x }.laplacian(device, &directions).unwrap();
    for row in 0..2 {
        let alone = cubed::Inputs { weights: weights.row(row), x }.laplacian(&cpu(), &directions).unwrap();
        assert_eq!(estimates[row], alone[[]]);
    }
    let sample = 6.0 * 0.7_f64.powi(3) * 0.3;
    assert_close(estimates[0].variance, sample * sample * 64.0 * 936.0 / (1000.0 * 999.0), 1e-16);
}

fn an_empty_batch_gives_empty_results(device: &Device) {
    let inputs = bump::Inputs { x: Array3::<f64>::zeros((2, 0, 3)), centre: 0.0, direction: -1.0 };
    let directions = Directions::<f64>::rademacher(1, 1 << 40);
    assert_eq!(inputs.taylor(device, &directions).unwrap().c1.shape(), [2, 0, 1 << 40]);
    assert_eq!(inputs.hessian_diagonal::<f64>(device).unwrap().shape(), [2, 0, 3]);
    assert_eq!(inputs.laplacian(device, &directions).unwrap().shape(), [2, 0]);
}

fn a_network_is_differentiated_at_many_points(device: &Device) {
    let points = matrix(14, 5, 3);
    let first = matrix(15, 3, 48);
    let inner = matrix(16, 48, 48);
    let inputs = network_at::Inputs { x: &points, first: &first, inner: &inner };
    let directions = Directions::rademacher(17, 7);
    let diagonals = inputs.hessian_diagonal(device).unwrap();
    let estimates = inputs.laplacian(device, &directions).unwrap();
    for (row, x) in points.rows().into_iter().enumerate() {
        let shared = network::Inputs { x, first: &first, inner: &inner };
        assert_eq!(diagonals.slice(s![row, ..]).into_dyn(), *shared.hessian_diagonal(&cpu()).unwrap());
        assert_eq!(estimates[row], *shared.laplacian(&cpu(), &directions).unwrap());
    }
}

/// A chunk has at most 65,536 rows, so here each has two of the batch's three slowest positions.
fn many_rows_come_in_chunks(device: &Device) {
    let x = matrix(18, 3, 2).insert_axis(Axis(1));
    let centre = uniform(19, 30_000);
    let mut rates = Array2::from_elem((3, 30_000), 0.5);
    let directions = Directions::<f64>::rademacher(20, 3);
    let inputs = bump::Inputs { x: &x, centre: &centre, direction: &rates };
    let coefficients = inputs.taylor(device, &directions).unwrap();
    let estimates = inputs.laplacian(device, &directions).unwrap();
    for (i, j) in [(0, 0), (1, 29_999), (2, 0), (2, 29_999)] {
        let alone = bump::Inputs { x: x.slice(s![i, 0, ..]), centre: centre[j], direction: 0.5 };
        assert_eq!(coefficients.c2.slice(s![i, j, ..]).into_dyn(), alone.taylor(&cpu(), &directions).unwrap().c2);
        assert_eq!(estimates[[i, j]], alone.laplacian(&cpu(), &directions).unwrap()[[]]);
    }

    rates[(2, 20_000)] = 0.0;
    rates[(2, 7)] = -1.0;
    let inputs = bump::Inputs { x: &x, centre: &centre, direction: &rates };
    let errors = [
        inputs.taylor(device, &directions).err(),
        inputs.hessian_diagonal::<f64>(device).err(),
        inputs.laplacian(device, &directions).err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Refused { row: 60_007, .. }))), "{errors:?}");
}

/// A chunk has at most 262,144 directions.
fn many_directions_come_in_chunks(device: &Device) {
    let x = matrix(21, 2, 2);
    let v = matrix(22, 262_150, 2);
    let directions = Directions::given(&v);
    let inputs = bump::Inputs { x: &x, centre: 0.1, direction: 0.5 };
    let coefficients = inputs.taylor(device, &directions).unwrap();
    let estimates = inputs.laplacian(device, &directions).unwrap();
    let want = ClosedForm::of_bump(x.row(1), 0.1, 0.5);
    want.assert_coefficients(&coefficients, 1, &v);
    want.assert_estimate(estimates[1], &want.curvatures(&v));
    let alone = bump::Inputs { x: x.row(1), centre: 0.1, direction: 0.5 };
    assert_eq!(estimates[1], alone.laplacian(&cpu(), &directions).unwrap()[[]]);
}

#[test]
fn memory_beyond_the_results_does_not_grow_with_the_rows() {
    let device = cpu_with_threads(1);
    let extra_bytes = |rows: usize| {
        let inputs = bump::Inputs { x: [0.5], centre: vec![0.0; rows], direction: 1.0 };
        let estimate = || drop(inputs.laplacian::<f64>(&device, &Directions::rademacher(1, 1)).unwrap());
        allocation_counter::measure(estimate).bytes_max as usize - rows * size_of::<Laplacian>()
    };
    let in_one_chunk = extra_bytes(1 << 16);
    assert!(extra_bytes(1 << 18) <= in_one_chunk);
}

#[test]
fn each_bad_call_names_its_cause() {
    let message = |error: Option<Error>| error.expect("it is refused").to_string();
    let device = cpu();
    let signs = Directions::<f64>::rademacher(1, 4);
    let inputs = bump::Inputs { x: [[1.0; 3]; 2], centre: 0.0, direction: 1.0 };
    assert_eq!(
        message(inputs.laplacian_with_control(&device, &signs, [[1.0; 3]; 5]).err()),
        "bump::laplacian_seeded::<f64>: the diagonal has shape [5, 3], but must be [3], or that for each row of the batch [2]"
    );
    assert_eq!(
        message(inputs.taylor_into(&device, &signs, &mut Taylor::zeros(&[4, 2]).unwrap()).err()),
        "bump::taylor_seeded::<f64>: the output `c0` has shape [4, 2], but the result has shape [2, 4]"
    );
    assert_eq!(
        message(bump::Inputs { x: [[1.0; 3]; 2], centre: [0.0; 4], direction: 1.0 }.taylor(&device, &signs).err()),
        "bump::taylor_seeded::<f64>: `centre` has batch shape [4] and `x` has [2], which do not broadcast"
    );
    let lone = bump::Inputs { x: 1.0, centre: 0.0, direction: 1.0 };
    assert!(matches!(lone.taylor(&device, &signs), Err(Error::SliceShape { .. })));
    let no_variables = bump::Inputs { x: [0.0; 0], centre: 0.0, direction: [1.0, 0.0] };
    assert_eq!(
        message(no_variables.hessian_diagonal::<f64>(&device).err()),
        "bump::hessian_diagonal::<f64>: row 1 was refused: the rate must be positive"
    );
}

#[cfg(feature = "cuda")]
mod on_the_gpu {
    use rowjet_runtime::__private::{Compiled, compile_cuda, grid_modules};
    use rowjet_test_support::gpu_in_chunks;

    use super::*;
    use crate::gpu;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_sums_compile_for_every_layout() {
        let kernels = [
            bump::kernels::laplacian_f32::Code::kernel(),
            cubed::kernels::laplacian_seeded::Code::kernel(),
            picked::kernels::laplacian::Code::kernel(),
        ];
        for (symbol, module) in kernels.into_iter().flat_map(grid_modules).filter(|it| it.0.contains("_sum_")) {
            let (_, log) = compile_cuda(&module, "sm_90").unwrap_or_else(|error| panic!("{symbol}: {error}"));
            assert!(!log.contains("warning"), "{log}");
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn small_chunks_keep_the_bits() {
        each_row_has_the_bits_that_it_has_alone(&gpu_in_chunks(2048));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn resident_points_and_results_keep_the_bits() {
        let gpu = gpu();
        let x = matrix(23, 1000, 4);
        let directions = Directions::<f64>::rademacher(24, 301);
        let on_host = bump::Inputs { x: &x, centre: 0.1, direction: 0.5 };
        let resident = bump::Inputs { x: gpu.upload(&x).unwrap(), centre: 0.1, direction: 0.5 };
        let mut out = Taylor::resident(&gpu, &[1000, 301]).unwrap();
        resident.taylor_into(&gpu, &directions, &mut out).unwrap();
        assert_eq!(out.to_host().unwrap(), *on_host.taylor(&cpu(), &directions).unwrap());
        assert_eq!(*resident.laplacian(&gpu, &directions).unwrap(), *on_host.laplacian(&cpu(), &directions).unwrap());
    }
}
