//! `check` on derivatives by argument.

use rowjet_runtime::{CheckError, Checked};

use crate::{bond, chosen, faulty, log_sum, logistic, numbers, outer, place, positions};

#[track_caller]
fn assert_all_confirmed(outcome: Result<Checked, CheckError>) {
    let checked = outcome.unwrap();
    assert!(checked.confirmed() > 0 && checked.unconfirmed() == 0, "{checked}");
}

#[test]
fn right_programs_pass() {
    assert_all_confirmed(
        logistic::Inputs { w: numbers(3, 1), bias: 0.3, x: numbers((2, 3), 2), y: [0.0, 1.0] }.check(),
    );
    assert_all_confirmed(chosen::Inputs { w: numbers(4, 1), k: positions((3, 2), 4, 2), scale: 0.7 }.check());
    assert_all_confirmed(log_sum::Inputs { x: numbers(4, 1), x_offsets: [0, 1, 4], t: [0.6, -0.9] }.check());
    assert_all_confirmed(outer::Inputs { w: numbers(3, 1), k: [2, 0], scale: [0.6, -0.9, 0.4] }.check());
    assert_all_confirmed(place::Inputs { radii: [1.5, 0.7], group: [1, 0], angle: [0.3, 2.0] }.check());
}

#[test]
fn a_wrong_entry_is_named() {
    let error = faulty::Inputs { w: [0.5, 0.25, 2.0], scale: [0.0, 1.0] }.check().unwrap_err().to_string();
    assert!(error.starts_with("faulty::order1: in row 1, ∂value/∂w[2] is 12.0, but differences give 1"), "{error}");
}

#[test]
fn a_long_table_is_sampled() {
    let report = bond::Inputs { points: numbers((500, 2), 1), from: [17, 3], to: [401, 3] }.check().unwrap();
    assert!(report.to_string().contains("passed over 968 of 1000 variables one at a time, but moved all at once"));
}
