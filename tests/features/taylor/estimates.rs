//! Hutchinson's estimate and its statistics.

use rowjet_runtime::Directions;
use rowjet_runtime::ndarray::{Array1, Array2, Axis};

use crate::programs::{cusp, gaussian, quadratic, rosenbrock};
use crate::{assert_close, cpu, declarations, matrix, rosenbrock_derivatives, signs, uniform};

fn quadratic_form(a: &Array2<f64>) -> quadratic::Inputs<&[f64], Vec<f64>> {
    quadratic::Inputs { a: a.as_slice().unwrap(), x: uniform(1, a.nrows()) }
}

#[test]
fn the_statistics_are_those_of_the_samples() {
    let a = matrix(2, 7, 7);
    let v = matrix(3, 301, 7);
    let guess = Array1::from(uniform(4, 7));
    let inputs = quadratic_form(&a);
    for (directions, v) in [(Directions::given(&v), v.clone()), (Directions::rademacher(5, 301), signs(5, 301, 7))] {
        let samples = (v.dot(&a) * &v).sum_axis(Axis(1));
        let controlled = &samples - (&v * &v).dot(&guess) + guess.sum();
        let plain = inputs.laplacian(&cpu(), &directions).unwrap();
        let with_control = inputs.laplacian_with_control(&cpu(), &directions, &guess).unwrap();
        for (got, samples) in [(plain, samples), (with_control, controlled)] {
            assert_eq!((got.value, got.samples), (declarations::quadratic(inputs.a, &inputs.x), 301));
            assert_close(got.estimate, samples.mean().unwrap(), 1e-14);
            assert_close(got.variance, samples.var(1.0), 1e-13);
            assert_close(got.standard_error, (samples.var(1.0) / 301.0).sqrt(), 1e-15);
        }
    }
}

#[test]
fn a_diagonal_hessian_leaves_no_variance() {
    // Small integers make every product exact.
    let diagonal = Array1::from_iter((1..=9).map(f64::from));
    let a = Array2::from_diag(&diagonal);
    let v = matrix(6, 1000, 9).mapv(|v| (8.0 * v).round());
    let inputs = quadratic_form(&a);
    let exact = inputs.hessian_diagonal(&cpu()).unwrap().into_inner();
    assert!(inputs.laplacian(&cpu(), &Directions::given(&v)).unwrap().variance > 1e4);
    let got = inputs.laplacian_with_control(&cpu(), &Directions::given(&v), &exact).unwrap();
    assert_eq!((got.estimate, got.variance, got.standard_error), (45.0, 0.0, 0.0));

    // Signs square to 1, so any diagonal Hessian has no variance, whatever the rounding.
    let inputs = cusp::Inputs { x: [0.3, 0.7, 1.1] };
    let exact = inputs.hessian_diagonal(&cpu()).unwrap().into_inner();
    for count in [1, 3, 100, 1001] {
        let got = inputs.laplacian_with_control(&cpu(), &Directions::rademacher(7, count), &exact).unwrap();
        assert_eq!((got.variance, got.standard_error, got.samples), (0.0, 0.0, count));
        assert_close(got.estimate, exact.sum(), 1e-14);
    }
}

#[test]
fn a_large_mean_does_not_cancel_the_variance() {
    // Each sample is exactly 2^50 ± 2, whose squares would keep no trace of the 2.
    let a = Array2::from_shape_vec((2, 2), vec![2f64.powi(50), 1.0, 1.0, 0.0]).unwrap();
    let got = quadratic_form(&a).laplacian(&cpu(), &Directions::rademacher(8, 999)).unwrap();
    let deviations = signs(8, 999, 2).map_axis(Axis(1), |v| 2.0 * v[0] * v[1]);
    assert_close(got.variance, deviations.var(1.0), 1e-13);
}

#[test]
fn first_samples_far_from_the_rest_do_not_cancel_it_either() {
    // 64 samples of 0 and the rest 0.1: the variance is 0.01·p·(1 − p)·n/(n − 1), in more than one chunk.
    let a = Array2::from_elem((1, 1), 0.1);
    let n = 300_000;
    let v = Array2::from_shape_fn((n, 1), |(k, _)| if k < 64 { 0.0 } else { 1.0 });
    let got = quadratic_form(&a).laplacian(&cpu(), &Directions::given(&v)).unwrap();
    let want = 0.1 * 0.1 * 64.0 * (n - 64) as f64 / (n * (n - 1)) as f64;
    assert_close(got.variance, want, 2e-15 * want);
}

#[test]
fn an_infinite_sample_gives_an_infinite_estimate() {
    let got = cusp::Inputs { x: [0.0, 1.0, 1.0] }.laplacian(&cpu(), &Directions::rademacher(1, 100)).unwrap();
    assert!(got.estimate == f64::NEG_INFINITY && got.variance.is_nan(), "{got:?}");
}

#[test]
fn huge_samples_have_an_infinite_variance() {
    let a = Array2::from_elem((2, 2), 1e200);
    let got = quadratic_form(&a).laplacian(&cpu(), &Directions::rademacher(1, 101)).unwrap();
    assert!(got.estimate.is_finite() && got.variance == f64::INFINITY, "{got:?}");
}

#[test]
fn the_standard_error_covers_the_truth_at_the_expected_rate() {
    let x = uniform(9, 12);
    let device = cpu();
    let seeds = 1000;
    let [_, diagonal, beside] = rosenbrock_derivatives(&x);
    let truth = diagonal.iter().sum::<f64>();
    let variance = beside.iter().map(|h| 4.0 * h * h).sum::<f64>();
    let estimate = |seed| rosenbrock::Inputs { x: &x }.laplacian::<f64>(&device, &Directions::rademacher(seed, 200));
    let all: Vec<_> = (0..seeds).map(|seed| estimate(seed).unwrap()).collect();
    for (errors, expected) in [(1.0, 0.6827), (1.96, 0.95)] {
        let covered = all.iter().filter(|got| (got.estimate - truth).abs() <= errors * got.standard_error).count();
        let spread = (expected * (1.0 - expected) / seeds as f64).sqrt();
        assert_close(covered as f64 / seeds as f64, expected, 3.0 * spread);
    }
    assert_close(all.iter().map(|got| got.variance).sum::<f64>() / seeds as f64, variance, 0.01 * variance);
}

#[test]
fn a_wide_gaussian_has_its_laplacian() {
    let x = Array1::from(uniform(10, 10_000));
    let variance = 1600.0;
    let got = gaussian::Inputs { x: &x, seed: 40.0 }.laplacian(&cpu(), &Directions::rademacher(3, 128)).unwrap();
    let radius = x.dot(&x) / variance;
    assert_close(got.estimate, (-0.5 * radius).exp() * (radius - 10_000.0) / variance, 3.0 * got.standard_error);
    assert!(got.standard_error < 1e-4 * got.estimate.abs());
}
