//! docs/checking.md: `check`, on each kind of program.

use std::fmt::{Debug, Display};

use rowjet_runtime::{CheckError, Checked, Error, Placement};

use crate::Outcome;
use crate::programs::{add_where, divisors, own_polynomial, residual, rosenbrock, ruled, scaled, weibull};

implements!(Checked: Clone + Debug + Display + Send + Sync);
implements!(CheckError: std::error::Error + Clone + PartialEq + Send + Sync + From<Error>);
variants!(CheckError:
    Derivative { kernel: &'static str, row: u64, derivative: String, found: f64, expected: f64, error: f64 }
    Devices { kernel: &'static str, row: u64, output: String, placements: Box<[Placement; 2]>, values: [String; 2] }
    NoRows { program: &'static str }
    Call { 0: Error }
);

#[test]
fn a_right_program_is_confirmed() -> Result<(), CheckError> {
    let inputs = weibull::Inputs { eta: [0.0, 0.5], log_scale: 0.1, log_time: [0.3, 0.9], event: [1.0, 0.0] };
    let checked: Checked = inputs.check()?;
    assert_eq!(checked.rows(), 2_usize);
    assert!(checked.confirmed() > 0_usize);
    assert_eq!(checked.unconfirmed(), 0_usize);
    let placements: &[Placement] = checked.placements();
    assert!(placements.iter().any(|placement| !placement.is_gpu()));
    Ok(())
}

#[test]
fn every_kind_of_program_is_checked() -> Outcome {
    assert_eq!(residual::Inputs { w: [[1.0, 2.0]], x: [3.0, 4.0], target: 9.0 }.check::<f32>()?.rows(), 1);
    assert_eq!(rosenbrock::Inputs { x: [0.5, 2.0] }.check::<f64>()?.rows(), 1);
    assert_eq!(divisors::Inputs { n: [12_u32, 7] }.check()?.rows(), 2);
    assert_eq!(own_polynomial::Inputs { x: 2.0, coefficients: [[1.0, 2.0]] }.check()?.rows(), 1);
    assert_eq!(scaled::Inputs { x: [[1.0]], d: [2.0], alpha: [3.0], shift: 1.0 }.check()?.rows(), 1);
    let mut x = [1.0];
    add_where::Inputs { x: &mut x, step: 1.0, active: true }.check()?;
    assert_eq!(x, [1.0]);
    Ok(())
}

#[test]
fn a_wrong_rule_or_sample_is_an_error() {
    let error = ruled::Inputs { x: [[2.0, 3.0, 4.0]], held: 5.0 }.check().unwrap_err();
    assert!(matches!(error, CheckError::Derivative { row: 0, found: 0.0, .. }), "{error}");
    let check = |event: &[f64]| weibull::Inputs { eta: 0.0, log_scale: 0.0, log_time: 0.0, event }.check();
    assert!(matches!(check(&[]), Err(CheckError::NoRows { program: "weibull", .. })));
    assert!(matches!(check(&[2.0]), Err(CheckError::Call(Error::Refused { .. }))));
}
