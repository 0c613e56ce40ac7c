//! The row passes `check`, on each of its branches.

use rowjet::marginal_slope;

#[test]
fn every_branch_passes_its_check() {
    let inputs = marginal_slope::Inputs {
        q0: [f64::NEG_INFINITY, -1.0, 0.0, -0.5],
        q1: [0.3, 0.0, 6.0, 0.2],
        qd: [1.0, 0.0, 0.5, 1.0],
        slope: [0.0, 0.4, -1.0, 0.4],
        weight: [1.0, 2.0, 1.0, 0.0],
        event: [1.0, 0.0, 0.5, 1.0],
        z: [0.5, 0.0, -1.0, 1.0],
        cov: [1.0, 0.0, 2.0, 1.0],
        scale: 0.7,
    };
    let checked = inputs.check().unwrap();
    assert!(checked.confirmed() > checked.unconfirmed(), "{checked}");
}
