//! The coefficients along each direction, and the Hessian's diagonal.

use rowjet_runtime::ndarray::{Array1, Array2, s};
use rowjet_runtime::{Directions, Taylor};

use crate::programs::{cusp, gaussian, path, quadratic, rosenbrock, roughness};
use crate::{assert_close, cpu, declarations, matrix, rosenbrock_derivatives, signs, uniform};

#[test]
fn rosenbrock_has_its_closed_form_in_both_types() {
    let x: Vec<f32> = uniform(1, 100).iter().map(|&x| x as f32).collect();
    let v = matrix(2, 37, 100).mapv(|v| v as f32);
    let wide_x = x.iter().map(|&x| f64::from(x)).collect::<Vec<_>>();
    let wide_v = v.mapv(f64::from);
    let narrow = rosenbrock::Inputs { x: &x }.taylor::<f32>(&cpu(), &Directions::given(&v)).unwrap();
    let wide = rosenbrock::Inputs { x: &wide_x }.taylor::<f64>(&cpu(), &Directions::given(&wide_v)).unwrap();
    let [gradient, diagonal, beside] = rosenbrock_derivatives(&wide_x);
    for (k, v) in wide_v.rows().into_iter().enumerate() {
        let c1: f64 = (0..100).map(|j| gradient[j] * v[j]).sum();
        let c2 = (0..100).map(|j| 0.5 * diagonal[j] * v[j] * v[j]).sum::<f64>()
            + (0..99).map(|j| beside[j] * v[j] * v[j + 1]).sum::<f64>();
        assert_eq!((narrow.c0[k], wide.c0[k]), (declarations::rosenbrock(&x), declarations::rosenbrock(&wide_x)));
        assert_close(wide.c1[k], c1, 1e-11);
        assert_close(wide.c2[k], c2, 1e-10);
        assert_close(narrow.c1[k].into(), c1, 1e-2);
        assert_close(narrow.c2[k].into(), c2, 2e-2);
    }
    let got = rosenbrock::Inputs { x: &wide_x }.hessian_diagonal::<f64>(&cpu()).unwrap();
    assert_eq!(got.shape(), [100]);
    got.iter().zip(diagonal).for_each(|(&got, want)| assert_close(got, want, 1e-12));
}

#[test]
fn a_quadratic_form_is_its_own_series() {
    let a = matrix(3, 20, 20);
    let x = Array1::from(uniform(4, 20));
    let v = matrix(5, 9, 20);
    let inputs = quadratic::Inputs { a: a.as_slice().unwrap(), x: &x };
    let out = inputs.taylor(&cpu(), &Directions::given(&v)).unwrap();
    for (k, v) in v.rows().into_iter().enumerate() {
        assert_close(out.c0[k], 0.5 * x.dot(&a.dot(&x)), 1e-14);
        assert_close(out.c1[k], 0.5 * (v.dot(&a.dot(&x)) + x.dot(&a.dot(&v))), 1e-14);
        assert_close(out.c2[k], 0.5 * v.dot(&a.dot(&v)), 1e-14);
    }
    assert_eq!(inputs.hessian_diagonal(&cpu()).unwrap().into_inner(), a.diag().into_dyn());
}

#[test]
fn a_gaussian_of_ten_thousand_variables_keeps_its_loop() {
    let x = Array1::from(uniform(6, 10_000));
    let width = 40.0;
    let inputs = gaussian::Inputs { x: &x, seed: width };
    let variance = width * width;
    let value = declarations::gaussian(x.as_slice().unwrap().try_into().unwrap(), width);
    let out = inputs.taylor(&cpu(), &Directions::rademacher(11, 5)).unwrap();
    for (k, v) in signs(11, 5, 10_000).rows().into_iter().enumerate() {
        let slope = -x.dot(&v) / variance;
        assert_close(out.c0[k], value, 1e-15);
        assert_close(out.c1[k], value * slope, 1e-14);
        assert_close(out.c2[k], 0.5 * value * (slope * slope - 10_000.0 / variance), 1e-14);
    }
    let source = include_str!(concat!(env!("OUT_DIR"), "/taylor.rs"));
    assert!(!source.contains("5678, 0"), "a loop was unrolled");
}

#[test]
fn a_long_array_between_loops_has_its_closed_form() {
    let x = Array1::from(uniform(12, 10_000));
    let v = matrix(13, 1, 10_000);
    let out = roughness::Inputs { x: &x }.taylor(&cpu(), &Directions::given(&v)).unwrap();
    // The differences are linear in x², whose series is x², 2xv, v².
    let [d0, d1, d2] = [&x * &x, 2.0 * &x * v.row(0), &v.row(0) * &v.row(0)].map(|square| {
        let mut y = &square - square.mean().unwrap();
        y[0] = 0.0;
        &y.slice(s![1..]) - &y.slice(s![..-1])
    });
    assert_eq!(out.c0[0], declarations::roughness(x.as_slice().unwrap().try_into().unwrap()));
    assert_close(out.c1[0], 2.0 * d0.dot(&d1), 1e-10);
    assert_close(out.c2[0], d1.dot(&d1) + 2.0 * d0.dot(&d2), 1e-9);
}

#[test]
fn entries_that_are_arrays_rules_and_early_returns() {
    let points = [[0.0, 0.0], [3.0, 4.0], [3.0, 6.0], [9.0, -1.0], [f32::NAN, 0.0]];
    let inputs = path::Inputs { points };
    // Across a segment of length r, its length has the second derivative 1/r; along it, none.
    let want = [0.128, 0.072, 0.128 + 0.5, 0.072, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0];
    let got = inputs.hessian_diagonal(&cpu()).unwrap();
    assert_eq!(got.len(), want.len());
    got.iter().zip(want).for_each(|(&got, want)| assert_close(got, want, 1e-16));
    let out = inputs.taylor(&cpu(), &Directions::given(&[[0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 5.0, 5.0, 5.0, 5.0]])).unwrap();
    assert_eq!((out.c0[0], out.c1[0], out.c2[0]), (7.0, 2.0, 0.25));
}

#[test]
fn an_infinite_slope_stays_in_its_own_entry_of_the_diagonal() {
    let diagonal = cusp::Inputs { x: [0.0, 5.0, 2.0] }.hessian_diagonal(&cpu()).unwrap();
    assert_eq!(diagonal.as_slice().unwrap(), [f64::NEG_INFINITY, 4.0, 12.0]);
}

#[test]
fn seeded_signs_are_the_documented_ones_in_every_chunk() {
    let inputs = cusp::Inputs { x: [4.0, 5.0, 2.0] };
    let count = (1 << 18) + 77;
    let seeded = inputs.taylor(&cpu(), &Directions::rademacher(u64::MAX, count)).unwrap();
    let given = inputs.taylor(&cpu(), &Directions::given(&signs(u64::MAX, count, 3))).unwrap();
    assert!(*seeded == *given);
}

#[test]
fn directions_and_results_may_have_any_strides() {
    let x = uniform(7, 6);
    let v = matrix(8, 6, 22);
    let inputs = rosenbrock::Inputs { x: &x };
    let strided = v.slice(s![..;-1, ..;2]).reversed_axes();
    let want = inputs.taylor::<f64>(&cpu(), &Directions::given(&strided.as_standard_layout())).unwrap();
    let mut block = Array2::zeros((11, 3));
    let (c0, c1, c2) = block.multi_slice_mut((s![.., 0], s![.., 1], s![.., 2]));
    inputs.taylor_into(&cpu(), &Directions::given(&strided), &mut Taylor { c0, c1, c2 }).unwrap();
    assert_eq!([0, 1, 2].map(|c| block.column(c).into_dyn()), [want.c0.view(), want.c1.view(), want.c2.view()]);
}
