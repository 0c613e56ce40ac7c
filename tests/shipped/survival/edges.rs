//! Terms that vanish, rows that are refused, and calls that are wrong.

use rowjet::marginal_slope::{Inputs, Order2};
use rowjet::ndarray::{Array2, s};
use rowjet::{Device, Error};

use crate::cohort::Cohort;
use crate::{cpus, gpus};

const ORDINARY: [f64; 8] = [-0.6, 0.5, 1.1, 0.4, 1.0, 1.0, 0.3, 0.6];
const Q0: usize = 0;
const QD: usize = 2;
const WEIGHT: usize = 4;
const EVENT: usize = 5;
const COV: usize = 7;

fn row_with(changes: &[(usize, f64)]) -> Cohort {
    let mut row = ORDINARY;
    let mut cohort = Cohort::default();
    changes.iter().for_each(|&(column, value)| row[column] = value);
    cohort.push(row);
    cohort
}

fn check_vanishing_terms(device: &Device) {
    let u = [0.3, -0.7, 0.2, 0.9];
    let v = [-0.4, 0.1, 0.8, 0.5];
    let all = |cohort: &Cohort| {
        let out = cohort.inputs().order2(device).unwrap().into_inner();
        let third = cohort.inputs().third_contracted(device, u).unwrap().dense_matrix();
        let fourth = cohort.inputs().fourth_contracted(device, u, v).unwrap().dense_matrix();
        (out.value[0], out.dense_gradient(), [out.dense_hessian(), third, fourth])
    };

    let (value, gradient, matrices) = all(&row_with(&[(WEIGHT, 0.0), (Q0, f64::NAN), (QD, -1.0), (COV, -9.0)]));
    assert!([value].iter().chain(&gradient).chain(matrices.iter().flatten()).all(|&entry| entry == 0.0));

    // Far enough left, the entry term underflows, so these must agree.
    assert_eq!(all(&row_with(&[(Q0, f64::NEG_INFINITY)])), all(&row_with(&[(Q0, -60.0)])));

    let censored = all(&row_with(&[(EVENT, 0.0)]));
    for qd in [0.0, -1.0, f64::INFINITY] {
        assert_eq!(all(&row_with(&[(EVENT, 0.0), (QD, qd)])), censored);
    }
}

fn check_refusals(device: &Device) {
    let nans = (0..8).map(|column| (column, f64::NAN, "an input is NaN"));
    for (column, value, wanted) in nans.chain([(COV, -1e-300, "cov is negative"), (QD, 0.0, "an event needs qd > 0")]) {
        let mut cohort = Cohort::simulate(20_000);
        for row in [19_999, 7_001, 12_345] {
            (cohort.0[EVENT][row], cohort.0[column][row]) = (1.0, 1.0);
            cohort.0[column][row] = value;
        }
        match cohort.inputs().order2(device) {
            Err(Error::Refused { row: 7_001, message, .. }) => assert_eq!(message, wanted),
            other => panic!("column {column}: {:?}", other.map(|out| out.placement())),
        }
    }
    let cohort = row_with(&[]);
    let error = Inputs { scale: f64::NAN, ..cohort.inputs() }.order0(device).unwrap_err();
    assert!(matches!(error, Error::Refused { row: 0, .. }), "{error}");
}

#[test]
fn terms_of_no_weight_are_exactly_zero() {
    cpus().iter().for_each(check_vanishing_terms);
}

#[test]
fn the_lowest_bad_row_is_named() {
    cpus().iter().for_each(check_refusals);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_has_the_same_zeros_and_refusals() {
    gpus().iter().for_each(check_vanishing_terms);
    gpus().iter().for_each(check_refusals);
}

#[test]
fn only_entries_that_can_be_nonzero_are_stored() {
    let stored: [&[usize]; 6] = [&[0, 0], &[0, 3], &[1, 1], &[1, 3], &[2, 2], &[3, 3]];
    assert_eq!(Order2::HESSIAN.entries(), stored);
    assert_eq!((Order2::HESSIAN.column(&[3, 1]), Order2::HESSIAN.column(&[1, 0])), (Some(3), None));
}

#[test]
fn columns_of_unequal_length_are_named() {
    let mut cohort = Cohort::simulate(5);
    cohort.0[COV].pop();
    let error = cohort.inputs().order2(&rowjet_test_support::cpu()).unwrap_err();
    assert!(matches!(error, Error::Broadcast { first: "q0", second: "cov", .. }), "{error}");
}

#[test]
fn views_of_any_stride_and_buffers_of_the_caller_give_the_same() {
    let device = rowjet_test_support::cpu();
    let cohort = Cohort::simulate(301);
    let want = cohort.inputs().order2(&device).unwrap().into_inner();
    let table = Array2::from_shape_fn((301, 8), |(row, column)| cohort.0[column][300 - row]);
    let views = Cohort(std::array::from_fn(|column| table.slice(s![..;-1, column])));
    let mut value = vec![0.0; 301];
    let mut gradient = vec![[0.0; 4]; 301];
    let mut hessian = Array2::zeros((6, 602));
    let every_other = hessian.slice_mut(s![.., ..;2]).reversed_axes();
    views
        .inputs()
        .order2_into(&device, &mut Order2 { value: &mut value, gradient: &mut gradient, hessian: every_other })
        .unwrap();
    assert!(value.iter().eq(&want.value));
    assert!(gradient.as_flattened().iter().eq(&want.gradient));
    assert!(hessian.slice(s![.., ..;2]).t().iter().eq(&want.hessian));
}
