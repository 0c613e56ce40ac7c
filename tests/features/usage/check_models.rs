//! `Model::check`: it passes a right model, and names the pass and the coefficient of a wrong one.

use rowjet_runtime::ndarray::{Array1, Array2, aview1, s};
use rowjet_runtime::{Binding, CheckError, Checked, Error, Placement};

use crate::check::complete;
use crate::*;

const COEFFICIENTS: [f64; 6] = [0.3, -0.2, 0.5, 0.1, -0.4, 0.2];

/// Five columns for `eta`, and so six coefficients with the scale.
fn design(rows: usize) -> Array2<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    Array2::from_shape_fn((rows, 5), |_| random.f64() - 0.3)
}

fn check_loss(rows: usize, fault: u8) -> Result<Checked, CheckError> {
    let offsets: Vec<usize> = (0..=rows).map(|row| row * 3 / 2).collect();
    let bindings = faulty_loss::Bindings {
        eta: Binding::linear(design(rows), 0).offset(Array1::linspace(-0.5, 0.5, rows)),
        scale: Binding::free(5),
        targets: Array1::linspace(0.0, 2.0, offsets[rows]),
        targets_offsets: offsets,
        fault,
    };
    bindings.model()?.check(&COEFFICIENTS)
}

#[test]
fn a_right_model_passes_on_its_first_leaves() {
    let checked = complete(check_loss(6000, 0));
    let text = checked.to_string();
    assert!(text.starts_with("faulty_loss: checked order0, order1, order2, hessian_vector on 4611 rows"), "{text}");
    assert!(text.contains("passed over the last 1389 of 6000 rows"), "{text}");
    assert!(checked.placements().iter().any(|at| matches!(at, Placement::Cpu { threads: 3, .. })), "{text}");
    // Along six axes and a line: the slope of the value from two passes, and of each entry of the gradient from two.
    assert_eq!(checked.confirmed(), 7 * (2 + 2 * 6));
    assert_eq!(complete(check_loss(1, 0)).rows(), 1);
}

#[test]
fn fixed_and_shared_coefficients_pass() {
    let log_time = Array1::linspace(-1.0, 1.0, 50);
    let shared = weibull::Bindings {
        eta: Binding::linear(design(50), 0),
        log_scale: Binding::free(2),
        log_time: &log_time,
        event: true,
    };
    complete(shared.model().unwrap().check(&COEFFICIENTS[..5]));
    let fixed =
        weibull::Bindings { eta: Binding::fixed(0.2), log_scale: Binding::free(0), log_time: &log_time, event: true };
    complete(fixed.model().unwrap().check(&[0.1]));
}

#[test]
fn a_wrong_rule_is_caught_in_its_first_pass() {
    let accused = |fault| match check_loss(100, fault) {
        Err(CheckError::PassDerivative { program, pass, derivative, .. }) => format!("{program} {pass} {derivative}"),
        other => panic!("{other:?}"),
    };
    assert_eq!(accused(4), "faulty_loss order1 ∂value/∂coefficients[0]");
    assert_eq!(accused(7), "faulty_loss order2 ∂²value/∂coefficients[0]∂coefficients[0]");
}

#[test]
fn awkward_models_are_not_accused() {
    for shape in 0..5_u8 {
        for scale in [1e-6, 1.0, 1e6] {
            let x = design(400).slice_move(s![.., ..2]) * scale;
            let coefficients = [0.3 / scale, -0.2 / scale];
            // With no noise, every row is at its kink or its optimum.
            for noise in [0.0, 1.0] {
                let y = x.dot(&aview1(&coefficients)) + Array1::linspace(-noise, noise, 400);
                let model = awkward_loss::Bindings { eta: Binding::linear(&x, 0), y, shape }.model().unwrap();
                let checked =
                    model.check(&coefficients).unwrap_or_else(|error| panic!("{shape} {scale} {noise}: {error}"));
                assert!(checked.confirmed() > 0 || noise == 0.0, "{shape} {scale}: {checked}");
            }
        }
    }
}

#[test]
fn bad_models_are_errors() {
    assert!(matches!(check_loss(0, 0), Err(CheckError::NoRows { .. })));
    let bindings =
        weibull::Bindings { eta: Binding::free(0), log_scale: Binding::free(1), log_time: [0.0, 1e302], event: true };
    let model = bindings.model().unwrap();
    assert!(matches!(model.check(&[0.0]), Err(CheckError::Call(Error::CoefficientShape { .. }))));
    assert!(matches!(model.check(&[0.0; 2]), Err(CheckError::Call(Error::Refused { row: 1, .. }))));
}

#[test]
#[ignore = "needs a GPU"]
fn a_resident_model_is_checked_on_every_device() {
    let gpu = rowjet_test_support::gpu();
    let x = gpu.upload(&design(5000)).unwrap();
    let log_time = gpu.upload(&Array1::linspace(-1.0, 1.0, 5000)).unwrap();
    let bindings = weibull::Bindings {
        eta: Binding::linear(&x, 0),
        log_scale: Binding::free(5),
        log_time: &log_time,
        event: true,
    };
    let checked = complete(bindings.model().unwrap().check(&COEFFICIENTS));
    let on_gpu = checked.placements().iter().filter(|placement| placement.is_gpu()).count();
    assert!(on_gpu == 1 && checked.placements().len() > 1, "{checked}");
}
