//! Programs with long local arrays, against differences of the declarations as rustc compiles them.

use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_runtime::{Directions, Error, Taylor};

use crate::programs::{diffusion, histogram, network};
use crate::{assert_close, cpu, declarations, matrix, signs, uniform};

/// Holds the coefficients along each row of `v` to central differences of `f`, of order 4.
#[track_caller]
fn check(out: &Taylor, x: &[f64], v: &Array2<f64>, step: f64, f: impl Fn(&[f64]) -> f64) {
    let x = Array1::from(x.to_vec());
    for (k, v) in v.rows().into_iter().enumerate() {
        let [a, b, c, d, e] = [-2.0, -1.0, 0.0, 1.0, 2.0].map(|t| f((&x + t * step * &v).as_slice().unwrap()));
        let c1 = (8.0 * (d - b) - (e - a)) / (12.0 * step);
        let c2 = (16.0 * (d + b) - (e + a) - 30.0 * c) / (24.0 * step * step);
        assert_eq!(out.c0[k], c);
        assert_close(out.c1[k], c1, 1e-7 * c1.abs());
        assert_close(out.c2[k], c2, 1e-6 * c2.abs());
    }
}

#[test]
fn time_steps_and_a_running_sum_over_ten_thousand_cells() {
    let x = uniform(1, 10_000);
    let out = diffusion::Inputs { start: &x, steps: 3 }.taylor::<f64>(&cpu(), &Directions::rademacher(2, 3)).unwrap();
    check(&out, &x, &signs(2, 3, 10_000), 1e-3, |x| declarations::diffusion(x.try_into().unwrap(), 3));
    assert_eq!(diffusion::row::order0(&x, 3).unwrap().value, out.c0[0]);

    let narrow: Vec<f32> = x.iter().map(|&x| x as f32).collect();
    let got =
        diffusion::Inputs { start: &narrow, steps: 3 }.taylor::<f32>(&cpu(), &Directions::rademacher(2, 1)).unwrap();
    assert_eq!(got.c0[0], declarations::diffusion(narrow[..].try_into().unwrap(), 3));
    assert_close(got.c2[0].into(), out.c2[0], 1e-4 * out.c2[0].abs());
}

#[test]
fn layers_with_weights_in_a_table_and_in_a_uniform_array() {
    let rows = |weights: &Array2<f64>| weights.as_slice().unwrap().as_chunks::<48>().0.to_vec();
    let x = uniform(3, 60);
    let first = rows(&(0.2 * matrix(4, 60, 48)));
    let inner = rows(&(0.3 * matrix(5, 48, 48)));
    let (inner, v): (&[[f64; 48]; 48], _) = (inner[..].try_into().unwrap(), matrix(6, 11, 60));
    let inputs = network::Inputs { x: &x, first: &first, inner };
    let f = |x: &[f64]| declarations::network(x, &first, inner);
    check(&inputs.taylor(&cpu(), &Directions::given(&v)).unwrap(), &x, &v, 2e-3, f);

    let along_axes = inputs.taylor(&cpu(), &Directions::given(&Array2::eye(60))).unwrap();
    let diagonal = inputs.hessian_diagonal(&cpu()).unwrap();
    diagonal.iter().zip(&along_axes.c2).for_each(|(&got, c2)| assert_close(got, 2.0 * c2, 1e-15));
    assert_close(
        inputs.laplacian(&cpu(), &Directions::given(&Array2::eye(60))).unwrap().estimate,
        diagonal.mean().unwrap(),
        1e-15,
    );
    assert!(inputs.check().is_ok());
}

#[test]
fn a_histogram_of_structs() {
    // In the middle of their bins, but for the last two, of which neither is counted.
    let mut x: Vec<f64> = (0..90).map(|i| (i * 7 % 31) as f64 / 20.0 - 0.975).collect();
    x.extend([2.0, 0.125]);
    let out = histogram::Inputs { x: &x }.taylor(&cpu(), &Directions::rademacher(7, 19)).unwrap();
    check(&out, &x, &signs(7, 19, 92), 2e-4, declarations::histogram);
}

#[test]
fn a_vector_of_the_wrong_length_is_refused() {
    let short = diffusion::Inputs { start: [1.0; 3], steps: u32::MAX }.order0::<f64>(&cpu());
    assert!(matches!(short, Err(Error::Refused { message, .. }) if message.contains("10000")));
}
