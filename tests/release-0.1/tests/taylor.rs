//! docs/taylor.md: coefficients along directions, and the estimates.

use std::fmt::Debug;

use rowjet_runtime::ndarray::ArrayD;
use rowjet_runtime::{DeviceArray, Directions, Error, Evaluated, Laplacian, Placement, Taylor};

use crate::programs::{long_arrays, rosenbrock, short_vector, weighted};
use crate::{Outcome, assert_all_close, assert_close, assert_within, cpu, flat, gpu};

implements!(Directions<'static, f64>: Debug);
implements!(Taylor: Clone + Debug + PartialEq + Send + Sync);
implements!(Taylor<[f64; 2]>: Copy);
implements!(Laplacian: Copy + Debug + PartialEq + Send + Sync);
fields!(Taylor { c0: ArrayD<f64>, c1: ArrayD<f64>, c2: ArrayD<f64> });
fields!(Laplacian { value: f64, estimate: f64, variance: f64, standard_error: f64, samples: usize });

/// Its value is 4, its gradient (-4, 0), and its Hessian [[802, 400], [400, 200]].
const VALLEY: rosenbrock::Inputs<[f64; 2]> = rosenbrock::Inputs { x: [-1.0, 1.0] };

/// Output number `index` of SplitMix64.
fn split_mix(seed: u64, index: u64) -> u64 {
    let z = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

fn sign(seed: u64, direction: u64, variable: u64) -> f64 {
    let bits = split_mix(split_mix(seed, 0), direction) & split_mix(0, variable);
    if bits.count_ones() % 2 == 1 { -1.0 } else { 1.0 }
}

#[test]
fn coefficients_follow_given_directions() -> Outcome {
    let v = [[1.0, 0.0], [1.0, 1.0]];
    let directions: Directions<'_, f64> = Directions::given(&v);
    let out: Evaluated<Taylor> = VALLEY.taylor(&cpu(), &directions)?;
    assert_all_close(&out.c0, &[4.0, 4.0]);
    assert_all_close(&out.c1, &[-4.0, -4.0]);
    assert_all_close(&out.c2, &[401.0, 901.0]);

    let mut zeros = Taylor::<ArrayD<f64>>::zeros(&[2])?;
    let _: Placement = VALLEY.taylor_into(&cpu(), &directions, &mut zeros)?;
    assert_eq!(zeros, *out);
    let mut own = Taylor { c0: [0.0; 2], c1: [0.0; 2], c2: [0.0; 2] };
    VALLEY.taylor_into::<f64>(&cpu(), &directions, &mut own)?;
    assert_all_close(&own.c2, &[401.0, 901.0]);
    Ok(())
}

#[test]
fn the_value_and_the_diagonal() -> Outcome {
    assert_eq!(flat(&VALLEY.order0(&cpu())?.value), [4.0]);
    assert_eq!(rosenbrock::row::order0::<f32>(&[-1.0, 1.0])?.value, 4.0);
    let diagonal: Evaluated<ArrayD<f64>> = VALLEY.hessian_diagonal(&cpu())?;
    assert_all_close(&*diagonal, &[802.0, 200.0]);
    let mut out = [0.0_f32; 2];
    rosenbrock::Inputs { x: [-1.0_f32, 1.0] }.hessian_diagonal_into::<f32>(&cpu(), &mut out[..])?;
    assert_within(1e-5, out[0].into(), 802.0);
    Ok(())
}

#[test]
fn a_seed_keeps_its_signs() -> Outcome {
    let signs: Vec<[f64; 2]> = (0..64).map(|direction| [0, 1].map(|variable| sign(7, direction, variable))).collect();
    let point = rosenbrock::Inputs { x: [0.5_f64, 2.0] };
    let made = point.taylor(&cpu(), &Directions::rademacher(7, 64))?;
    assert_all_close(&made.c1, &flat(&point.taylor(&cpu(), &Directions::given(&signs))?.c1));
    Ok(())
}

#[test]
fn the_laplacian_has_its_sample_statistics() -> Outcome {
    let v = [[1.0, 1.0], [1.0, -1.0]];
    let got: Evaluated<Laplacian> = VALLEY.laplacian(&cpu(), &Directions::given(&v))?;
    assert_close(got.value, 4.0);
    assert_close(got.estimate, 1002.0);
    assert_close(got.variance, 2.0 * 800.0 * 800.0);
    assert_close(got.standard_error, 800.0);
    assert_eq!(got.samples, 2);

    let axis = [[3.0, 0.0]];
    let controlled = VALLEY.laplacian_with_control(&cpu(), &Directions::given(&axis), [802.0, 200.0])?;
    assert_close(controlled.estimate, 1002.0);
    assert_eq!(controlled.variance, 0.0);
    Ok(())
}

#[test]
fn every_form_of_vector_is_taken() -> Outcome {
    let nested = weighted::Inputs { x: [[1.0, 2.0], [3.0, 4.0]], weights: [2.0, 3.0], scale: 0.5 };
    assert_all_close(&*nested.hessian_diagonal(&cpu())?, &[2.0, 1.0, 3.0, 1.0]);
    let short = short_vector::Inputs { x: vec![1.0, 2.0], long: vec![3.0; 40] };
    assert_all_close(&*short.hessian_diagonal(&cpu())?, &[6.0, 6.0]);
    assert_eq!(short_vector::row::order0(&[1.0, 2.0], &[3.0; 40])?.value, 15.0);

    let got = long_arrays::Inputs { x: vec![0.5; 40], steps: 1 }.laplacian(&cpu(), &Directions::rademacher(1, 8))?;
    assert_close(got.value, 10.0);
    assert_close(got.estimate, 80.0);
    Ok(())
}

#[test]
fn wrong_lengths_are_errors() {
    let error = VALLEY.laplacian(&cpu(), &Directions::rademacher(0, 0)).unwrap_err();
    assert!(matches!(error, Error::NoDirections { .. }), "{error:?}");
    let error = VALLEY.taylor(&cpu(), &Directions::given(&[[1.0; 3]])).unwrap_err();
    assert!(matches!(error, Error::DirectionsShape { variables: 2, .. }), "{error:?}");
    let error = VALLEY.laplacian_with_control(&cpu(), &Directions::rademacher(0, 1), [1.0; 3]).unwrap_err();
    assert!(matches!(error, Error::DiagonalShape { variables: 2, .. }), "{error:?}");
    assert!(long_arrays::Inputs { x: [0.5; 39], steps: 1 }.hessian_diagonal(&cpu()).is_err());
}

#[test]
#[ignore = "needs a GPU"]
fn coefficients_stay_on_the_gpu() -> Outcome {
    let device = gpu();
    let directions = Directions::rademacher(7, 4);
    let mut out = Taylor::<DeviceArray<f64>>::resident(&device, &[4])?;
    assert!(VALLEY.taylor_into(&device, &directions, &mut out)?.is_gpu());
    assert_eq!(out.to_host()?, *VALLEY.taylor(&cpu(), &directions)?);
    assert_eq!(*VALLEY.laplacian(&device, &directions)?, *VALLEY.laplacian(&cpu(), &directions)?);
    Ok(())
}
