//! The derivatives of integrals.

use rowjet_codegen::testing::Choices;

use crate::{assert_same, compiled, partials, program};

const POINTS: &[[f64; 2]] = &[[0.7, 1.3], [2.5, 0.4]];

#[test]
fn under_the_sign_and_at_the_limits() {
    assert_same("integrate(|x| (a * x).exp(), 0.0, b)", "(a * b).exp_m1() / a", 4, POINTS, 1e-13);
    let both = "integrate(|x| (a * x).cos(), a * b, b.exp())";
    assert_same(both, "((a * b.exp()).sin() - (a * a * b).sin()) / a", 4, POINTS, 1e-13);
    assert_same("integrate(f64::exp, a, b)", "b.exp() - a.exp()", 4, &[[1.0, 1.0], [0.0, 0.0], [2.0, -1.0]], 1e-13);
}

#[test]
fn limits_move_to_orders_past_the_fourth() {
    let fifth = "grad(|t: f64| integrate(f64::exp, a, t), b)";
    assert_same(fifth, "b.exp()", 4, POINTS, 1e-13);
    let seventh = "grad(|u: f64| grad(|s: f64| grad(|t: f64| integrate(f64::exp, 0.0, t), s), u), b)";
    assert_same(seventh, "b.exp()", 4, POINTS, 1e-12);
}

#[test]
fn infinite_limits() {
    let gaussian = "integrate(|x| (-b * (x - a).powi(2)).exp() * x, f64::NEG_INFINITY, f64::INFINITY)";
    assert_same(gaussian, "a * (std::f64::consts::PI / b).sqrt()", 4, POINTS, 1e-12);
    assert_same("integrate(|x| (-b * x).exp(), a, f64::INFINITY)", "(-a * b).exp() / b", 4, POINTS, 1e-12);
    let gumbel = "integrate(|x| (a * x - b * x.exp()).exp(), f64::NEG_INFINITY, f64::INFINITY)";
    assert_same(gumbel, "(ln_gamma(a) - a * b.ln()).exp()", 3, POINTS, 1e-12);
    assert_same("integrate(|x| x.powf(-1.0 - a), b, f64::INFINITY)", "b.powf(-a) / a", 3, POINTS, 1e-12);
}

#[test]
fn finite_limits_that_are_far_away() {
    for far in ["1e4", "1e10", "1e20", "1e300", "f64::MAX"] {
        let gaussian = format!("integrate(|x| (-b * (x - a).powi(2)).exp() * x, -{far}, {far})");
        assert_same(&gaussian, "a * (std::f64::consts::PI / b).sqrt()", 1, POINTS, 1e-12);
        let upwards = format!("integrate(|x| (-b * x).exp(), -2.0 * a, {far})");
        assert_same(&upwards, "(2.0 * a * b).exp() / b", 1, POINTS, 1e-12);
    }
    let cauchy = "integrate(|x| a / (b * b + x * x), -1e20, 1e9 * a)";
    assert_same(cauchy, "a / b * (std::f64::consts::PI - (b / (1e9 * a)).atan())", 2, POINTS, 1e-12);
    assert_same("integrate(|x| a / x, b, 1e99)", "a * (1e99 / b).ln()", 2, POINTS, 1e-12);
    let two_peaks = "integrate(|x| a * x.exp() + b * (-(x / 1e6 + 20.0).powi(2)).exp() / 1e6, -1e8, 0.0)";
    assert_same(two_peaks, "a + b * std::f64::consts::PI.sqrt()", 1, POINTS, 1e-12);
    let far_singularity = "integrate(|x| b / (1e6 * a - x).sqrt(), 0.0, 1e6 * a)";
    assert_same(far_singularity, "2e3 * b * a.sqrt()", 2, POINTS, 1e-8);
}

#[test]
fn a_limit_that_is_tiny_but_not_zero() {
    let power = "integrate(|x| b * x.powf(0.02 * a - 1.0), 1e-99, 1.0)";
    assert_same(power, "b * (1.0 - 1e-99f64.powf(0.02 * a)) / (0.02 * a)", 2, POINTS, 1e-12);
}

#[test]
fn singularities() {
    let gamma = "integrate(|x| x.powf(a - 1.0) * (-b * x).exp(), 0.0, f64::INFINITY)";
    assert_same(gamma, "(ln_gamma(a) - a * b.ln()).exp()", 4, &[[0.7, 1.3], [0.05, 1.0], [1.0, 1.0]], 1e-12);
    assert_same("integrate(|x| a * x.powf(a - 1.0), 0.0, b)", "b.powf(a)", 4, POINTS, 1e-12);
    let beta = "integrate(|x| x.powf(a - 1.0) * (1.0 - x).powf(b - 1.0), 0.0, 1.0)";
    let closed_form = "(ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b)).exp()";
    assert_same(beta, closed_form, 3, &[[0.7, 1.3], [2.0, 1.0], [3.0, 0.9]], 1e-9);
    assert_same(beta, closed_form, 2, &[[0.5, 0.5], [2.5, 0.4]], 1e-8);
}

#[test]
fn singularities_that_move_with_a_limit() {
    let disc = "integrate(|x| b * ((a - x) * (a + x)).sqrt(), -a, a)";
    assert_same(disc, "0.5 * std::f64::consts::PI * a * a * b", 3, POINTS, 1e-10);
    assert_same("integrate(|x| (a - x).powf(b - 0.9), 0.0, a)", "a.powf(b + 0.1) / (b + 0.1)", 2, POINTS, 1e-8);
    let shifted = "integrate(|x| b / (x - a).sqrt(), a, 3.0)";
    assert_same(shifted, "2.0 * b * (3.0 - a).sqrt()", 2, &[[0.0, 1.0], [0.7, 1.3]], 1e-9);
}

#[test]
fn derivatives_converge_where_the_value_did_so_first() {
    let wavy = "integrate(|x| b + (a * (60.0 * x).cos()).sin(), 0.0, 1.0)";
    let series = "let s = 60f64.sin(); b + a * s / 60.0 - a.powi(3) / 6.0 * (s - s.powi(3) / 3.0) / 60.0";
    assert_same(wavy, series, 4, &[[0.0, 1.0], [0.0, 0.0]], 1e-12);
    let second = "integrate(|x| 1.0 + (a * b) / (1e-4 + x * x), -1.0, 1.0)";
    assert_same(second, "2.0 + a * b * 200.0 * 100f64.atan()", 2, &[[0.0, 0.0]], 1e-12);
    let opposed = "integrate(|x| (a - b) * (90.0 * x).sin(), 0.0, 1.0)";
    assert_same(opposed, "(a - b) * (1.0 - 90f64.cos()) / 90.0", 1, &[[1.0, 1.0]], 1e-11);
    let vanishing = "integrate(|x| (a * x).exp().ln() / a + b, 0.0, 1.0)";
    assert_same(vanishing, "0.5 + b", 3, POINTS, 1e-12);
}

#[test]
fn a_limit_may_move_past_a_fixed_jump() {
    let hazard = "integrate(|x| if x < 1.0 { a } else { a * a }, 0.0, b)";
    assert_same(hazard, "a + a * a * (b - 1.0)", 2, &[[0.7, 1.3], [2.0, 1.00001]], 1e-10);
}

#[test]
fn integrals_nest_with_everything() {
    let triangle = "integrate(|x| integrate(|y| (a * y).exp(), 0.0, x), 0.0, b)";
    assert_same(triangle, "((a * b).exp_m1() / a - b) / a", 2, POINTS, 1e-12);
    let slope = "grad(|c| integrate(|x| (c * x).exp(), 0.0, b), a)";
    assert_same(slope, "(b * (a * b).exp() - (a * b).exp_m1() / a) / a", 3, POINTS, 1e-12);
    assert_same("integrate(|x| grad(|y| (a * y).sin(), x), 0.0, b)", "(a * b).sin()", 3, POINTS, 1e-12);
    let inverse = "integrate(|x| find_root(|y| y.exp() - a * x, 0.0), 1.0, 1.0 + b)";
    assert_same(inverse, "b * a.ln() + (1.0 + b) * b.ln_1p() - b", 2, POINTS, 1e-12);
    let polynomial = "let c: Vec<f64> = vec![a; 20];
        integrate(|x| { let mut sum = 0.0; for k in 0..c.len() { sum = sum * x + c[k]; } sum * (1.0 - x) }, 0.0, b)";
    assert_same(polynomial, "a * (b - b.powi(21) / 21.0)", 2, POINTS, 1e-12);
}

#[test]
fn a_derivative_that_diverges_is_nan() {
    let declarations = compiled(&program("integrate(|x| b + a / x.powi(2), 0.0, 1.0)", 1), Choices::default());
    let found = partials(declarations.programs()[0].highest_order(), &[0.0, 2.0]).unwrap();
    assert!((found[&vec![]] - 2.0).abs() < 1e-14);
    assert!(found[&vec![0]].is_nan());
}
