//! Batches whose rows take different numbers of iterations and panels, against closed forms and the interpreter.

use std::sync::LazyLock;

use rowjet_codegen::Declarations;
use rowjet_runtime::ndarray::ArrayD;
use rowjet_runtime::{CheckError, Checked, Device, Error, Reduce};
use rowjet_test_support::{assert_close, bits, cpu_with_threads};

use crate::{assert_near, interpreted, row_of, spread};
use crate::{cube_root, logarithm, power_integral, round_trip, slope, time_of};

on_every_device!(
    roots_take_different_numbers_of_steps,
    a_root_is_found_in_single_precision,
    integrals_take_different_numbers_of_panels,
    a_table_has_a_gradient_through_a_root_of_an_integral,
    a_rule_names_its_result,
    the_lowest_row_without_an_answer_is_named,
);

const ROWS: usize = 150;
/// The interpreter is slow, so it takes one row in this many.
const INTERPRETED_STRIDE: usize = 7;

static DECLARATIONS: LazyLock<Declarations> =
    LazyLock::new(|| Declarations::parse([("declarations.rs", include_str!("declarations.rs"))]).unwrap());

#[track_caller]
fn assert_has_the_interpreters_bits(program: &str, arguments: &[(&str, &[f64])], outputs: &[&ArrayD<f64>]) {
    let kernel = DECLARATIONS.program(program).unwrap().highest_order();
    for row in (0..ROWS).step_by(INTERPRETED_STRIDE) {
        let argument = |name: &str| arguments.iter().find(|(known, _)| *known == name).unwrap().1[row];
        assert_eq!(bits(&row_of(outputs, row)), bits(&interpreted(kernel, argument)), "{program}, row {row}");
    }
}

fn roots_take_different_numbers_of_steps(device: &Device) {
    let a: Vec<f64> = spread(ROWS, -20.0, 20.0, 1).into_iter().map(f64::exp).collect();
    let out = logarithm::Inputs { a: &a }.order2(device).unwrap();
    for (row, a) in a.iter().enumerate() {
        assert_near(out.value[row], a.ln(), 1e-14);
        assert_near(out.gradient(0)[row], 1.0 / a, 1e-13);
        assert_near(out.hessian(0, 0)[row], -1.0 / (a * a), 1e-13);
    }
    assert_has_the_interpreters_bits("logarithm", &[("a", &a)], &[&out.value, &out.gradient, &out.hessian]);

    let a: Vec<f64> = spread(ROWS, -3.9, 3.9, 2).iter().map(|x| x.powi(5)).collect();
    let out = cube_root::Inputs { a: &a }.order1(device).unwrap();
    for (row, a) in a.iter().enumerate() {
        assert_near(out.value[row], a.cbrt(), 1e-15);
        assert_near(out.gradient(0)[row], a.cbrt() / (3.0 * a), 1e-14);
    }
    assert_has_the_interpreters_bits("cube_root", &[("a", &a)], &[&out.value, &out.gradient]);
}

fn a_root_is_found_in_single_precision(device: &Device) {
    let a: Vec<f32> = spread(ROWS, -10.0, 10.0, 3).iter().map(|x| x.exp() as f32).collect();
    let inputs = logarithm::Inputs { a: &a };
    let out = inputs.order2(device).unwrap();
    for (row, a) in a.iter().map(|&a| f64::from(a)).enumerate() {
        assert_close(out.value[row].into(), a.ln(), 2e-6);
        assert_near(out.gradient(0)[row].into(), 1.0 / a, 1e-5);
        assert_near(out.hessian(0, 0)[row].into(), -1.0 / (a * a), 3e-5);
    }
    let reference = inputs.order2(&cpu_with_threads(1)).unwrap();
    assert_eq!((&out.value, &out.gradient, &out.hessian), (&reference.value, &reference.gradient, &reference.hessian));
}

fn integrals_take_different_numbers_of_panels(device: &Device) {
    let mut p = spread(ROWS, 0.3, 6.0, 4);
    // A polynomial needs one panel for its value.
    p[..3].copy_from_slice(&[1.0, 2.0, 5.0]);
    let t = spread(ROWS, 0.1, 4.0, 5);
    let out = power_integral::Inputs { p: &p, t: &t }.order1(device).unwrap();
    for (row, (p, t)) in p.iter().zip(&t).enumerate() {
        let value = t.powf(*p) / p;
        assert_near(out.value[row], value, 1e-11);
        assert_close(out.gradient(0)[row], value * (t.ln() - 1.0 / p), 1e-10 * value);
        assert_near(out.gradient(1)[row], t.powf(p - 1.0), 1e-11);
    }
    assert_has_the_interpreters_bits("power_integral", &[("p", &p), ("t", &t)], &[&out.value, &out.gradient]);
}

fn a_table_has_a_gradient_through_a_root_of_an_integral(device: &Device) {
    let levels = [-1.0, 0.2, 0.9, 5.0];
    let growth = spread(ROWS, 0.2, 3.0, 6);
    let total = spread(ROWS, 0.05, 8.0, 7);
    // No row has the last level.
    let group: Vec<usize> = (0..ROWS).map(|row| row % 3).collect();
    let mut sum = 0.0;
    let mut by_levels = [0.0; 4];
    for row in 0..ROWS {
        let excess = growth[row] * total[row] / f64::exp(levels[group[row]]);
        sum += excess.ln_1p() / growth[row];
        by_levels[group[row]] -= excess / (1.0 + excess) / growth[row];
    }

    let inputs = time_of::Inputs { levels, growth: &growth, group: &group, total: &total };
    let out = inputs.order1_reduced(device, Reduce::SUM).unwrap();
    assert_near(out.value.sum(), sum, 1e-12);
    for (level, expected) in by_levels.into_iter().enumerate() {
        assert_near(out.gradient_levels[level], expected, 1e-11);
    }
    let reference = inputs.order1_reduced(&cpu_with_threads(1), Reduce::SUM).unwrap();
    assert_eq!(bits(&out.gradient_levels), bits(&reference.gradient_levels));
    assert_eq!(bits(&out.gradient_growth), bits(&reference.gradient_growth));
}

fn a_rule_names_its_result(device: &Device) {
    let x = spread(ROWS, -0.5, 2.0, 8);
    let out = round_trip::Inputs { x: &x }.order2(device).unwrap();
    for (row, &x) in x.iter().enumerate() {
        assert_close(out.value[row], x, 1e-14);
        assert_close(out.gradient(0)[row], 1.0, 1e-14);
        assert_close(out.hessian(0, 0)[row], 0.0, 1e-13);
    }
    assert_has_the_interpreters_bits("round_trip", &[("x", &x)], &[&out.value, &out.gradient, &out.hessian]);
}

fn the_lowest_row_without_an_answer_is_named(device: &Device) {
    let spoiled = |number: f64| -> Vec<f64> {
        (0..ROWS).map(|row| if [97, 140].contains(&row) { number } else { 1.0 + row as f64 / 50.0 }).collect()
    };
    let refusals = [
        (logarithm::Inputs { a: spoiled(-1.0) }.order2(device).err(), "`find_root` did not converge"),
        (cube_root::Inputs { a: spoiled(2000.0) }.order1(device).err(), "the same sign at both bounds"),
        (power_integral::Inputs { p: spoiled(-0.5), t: 1.0 }.order1(device).err(), "diverges"),
    ];
    for (error, words) in refusals {
        let is_right = matches!(&error, Some(Error::Refused { row: 97, message, .. }) if message.contains(words));
        assert!(is_right, "{error:?} does not say {words}");
    }
}

#[test]
fn differences_confirm_the_derivatives() {
    #[track_caller]
    fn assert_all_confirmed(outcome: Result<Checked, CheckError>) {
        let checked = outcome.unwrap();
        assert!(checked.confirmed() > 0 && checked.unconfirmed() == 0, "{checked}");
    }
    assert_all_confirmed(logarithm::Inputs { a: [1.0, 0.2, 30.0] }.check());
    assert_all_confirmed(cube_root::Inputs { a: [1.0, -700.0] }.check());
    assert_all_confirmed(power_integral::Inputs { p: [0.6, 3.0], t: [2.0, 0.7] }.check());
    assert_all_confirmed(
        time_of::Inputs { levels: [-1.0, 0.2], growth: [0.5, 2.0], group: [1, 0], total: 1.5 }.check(),
    );
    assert_all_confirmed(slope::Inputs { a: [0.5, -1.0], x: [1.2, 0.3] }.check());
}
