//! `check` on derivatives that are not finite, or are wrong only at one point, and on right programs that look alike.

use rowjet_runtime::{Binding, CheckError, Checked};

use crate::check::{accused, complete};
use crate::points::*;

/// For each shape of `flawed`, the order that is wrong at 0, and what it should be.
const FLAWS: [(usize, f64); 7] = [(1, 0.603_474), (2, 1.0 / 3.0), (2, 0.25), (2, 2.0), (1, 1.0), (1, 0.0), (1, 0.0)];

/// The shape of `flawed` that has no flaw.
const SOUND: u8 = 9;

#[track_caller]
fn assert_refuted(outcome: Result<Checked, CheckError>, order: usize, in_row: u64, slope: f64) {
    let is_expected = |expected: f64| (expected - slope).abs() < 0.02;
    let method = format!("order{order}");
    let is_right = match &outcome {
        Err(CheckError::Derivative { kernel, row, expected, .. }) => {
            kernel.contains(&method) && *row == in_row && is_expected(*expected)
        }
        Err(CheckError::PassDerivative { pass, expected, .. }) => *pass == method && is_expected(*expected),
        _ => false,
    };
    assert!(is_right, "{method} should have the slope {slope} in row {in_row}: {outcome:?}");
}

#[test]
fn an_iteration_that_stops_too_soon_is_caught() {
    assert_refuted(iterated_root::Inputs { a: [2.0, 1.0] }.check(), 4, 1, -0.9375);
    assert_refuted(iterated_root::Inputs { a: 1.0 + 1e-9 }.check(), 4, 0, -0.9375);
    complete(iterated_root::Inputs { a: [0.3, 2.0, 4.0, 1e3] }.check());
    for tolerance in [1e-15, 1e-12, 1e-8] {
        assert_refuted(lambert::Inputs { x: 0.0, tolerance }.check(), 1, 0, 1.0);
    }
    complete(solved::Inputs { x: [0.0, 1e-9, 1.0, -0.3, 20.0] }.check());
}

#[test]
fn a_flaw_at_one_point_is_caught() {
    for (shape, (order, slope)) in (0..).zip(FLAWS) {
        assert_refuted(flawed_row::Inputs { x: [0.5, 0.0], width: 0.0, shape }.check::<f64>(), order, 1, slope);
        assert_refuted(flawed_table::Inputs { w: [0.5, 0.0], shape }.check(), order, 0, slope);
        let model = flawed_loss::Bindings { x: Binding::free(0), shape: [SOUND, shape] }.model().unwrap();
        assert_refuted(model.check(&[0.0]), order, 0, 1.0 + slope);
    }
}

#[test]
fn a_flaw_is_caught_in_single_precision() {
    for (shape, (order, slope)) in (0..).zip(FLAWS) {
        assert_refuted(flawed_row::Inputs { x: [0.5, 0.0], width: 0.0, shape }.check::<f32>(), order, 1, slope);
    }
}

#[test]
fn a_shortcut_near_a_point_is_caught() {
    for width in [1e-14, 1e-10, 1e-7] {
        assert_refuted(flawed_row::Inputs { x: 0.0, width, shape: 0 }.check::<f64>(), 1, 0, FLAWS[0].1);
    }
    for width in [1e-8, 1e-5, 1e-3] {
        assert_refuted(flawed_row::Inputs { x: 0.0, width, shape: 1 }.check::<f64>(), 2, 0, FLAWS[1].1);
    }
}

#[test]
fn a_nan_slope_in_censored_rows_is_caught() {
    let event = [true, true, false, true];
    assert_refuted(censored::Inputs { eta: 0.0, time: 2.0, event }.check(), 1, 2, 2.0);
    assert_refuted(censored::Inputs { eta: 0.0, time: 0.0, event }.check(), 1, 2, 0.0);
    let model = censored::Bindings { eta: Binding::free(0), time: 2.0, event }.model().unwrap();
    assert_refuted(model.check(&[0.0]), 1, 0, 5.0);
    complete(censored::Inputs { eta: 0.0, time: 2.0, event: true }.check());
}

#[test]
fn real_kinks_jumps_and_narrow_features_pass() {
    let width = [[1e-2], [1e-4], [1e-6], [1e-9], [1e-13], [1e-18]];
    let width = rowjet_runtime::ndarray::arr2(&width);
    let level = [0.0, 1.0, -1e4, 1e9, 1e20];
    assert!(narrow::Inputs { x: 0.0, width: &width, level }.check::<f64>().unwrap().unconfirmed() > 0);
    let single = narrow::Inputs { x: 0.0, width: width.mapv(|it| it as f32), level: level.map(|it| it as f32) };
    assert!(single.check::<f32>().unwrap().unconfirmed() > 0);
}

#[test]
fn a_nan_that_spreads_from_a_singular_point_passes() {
    assert!(singular::Inputs { x: 0.0, y: 2.0 }.check().unwrap().unconfirmed() > 0);
}

#[test]
fn higher_contractions_by_argument_are_checked() {
    let check = |fault| contracted_table::Inputs { w: [0.5, 0.8], scale: [0.7, -1.2], fault }.check();
    complete(check(0));
    assert_eq!(accused(check(3)), ("contracted_table::third_contracted", 0, "∂³value/∂w[1]∂w[1]∂w[1]".into()));
    assert_eq!(accused(check(4)), ("contracted_table::fourth_contracted", 0, "∂⁴value/∂w[1]∂w[1]∂u∂w[1]".into()));
    complete(only_fourth::Inputs { w: [0.5, 0.8], fault: 0 }.check());
    assert_eq!(accused(only_fourth::Inputs { w: [0.5, 0.8], fault: 4 }.check()).0, "only_fourth::fourth_contracted");
}
