//! Operators and functions.

use super::{INF, assert_no_slope, assert_same};

#[test]
fn a_root_of_a_product_with_zero() {
    assert_same("let s = (3.0 * t / (b * b)).sqrt(); (1.0 + s) * (-s).exp() * a", &[(0.0, "a")]);
    assert_same("(t * a + t * t * b).sqrt() + a * b", &[(0.0, "a * b"), (2.0, "(2.0 * a + 4.0 * b).sqrt() + a * b")]);
    assert_same("(a / t).sqrt().sqrt() + b", &[(INF, "b")]);
    assert_same("(a * t).cbrt() + (t * b).abs().powf(0.25)", &[(0.0, "0.0")]);
    assert_same("((a * t) as f32).sqrt() as f64 + t.mul_add(a, t * b).sqrt()", &[(0.0, "0.0")]);
}

#[test]
fn a_power_of_zero_or_infinity() {
    assert_same("(-(t / b).powf(a)).exp() * b", &[(0.0, "b"), (INF, "0.0"), (1.0, "(-(-a * b.ln()).exp()).exp() * b")]);
    assert_same("a / (1.0 + (b / t).powf(a))", &[(0.0, "0.0"), (INF, "a")]);
    assert_same("t.powf(a).sqrt() + (1.0 - (1.0 - t).powf(b)).sqrt()", &[(0.0, "0.0"), (1.0, "2.0")]);
    assert_same("(a * (t / b).ln()).exp() + a", &[(0.0, "a")]);
    assert_same("1.0 / (1.0 + (t * a).powi(-2)) + (-(t * b).powi(3)).exp()", &[(0.0, "1.0"), (INF, "1.0")]);
}

#[test]
fn a_function_of_a_constant_is_constant() {
    assert_same("(1.0 - (-a * t).exp()).powf(b)", &[(0.0, "0.0"), (INF, "1.0")]);
    assert_same("(1.0 - ndtr((t - a) / b)).sqrt()", &[(INF, "0.0"), (-INF, "1.0")]);
    assert_same("(t * a).max(-b).sqrt() + (t * b).sin().sqrt()", &[(0.0, "0.0")]);
    assert_same("(if a < b { t * a } else { b }).sqrt()", &[(0.0, "0.0")]);
    assert_same("xlogy(t, b).sqrt() + t.atan2(a).sqrt()", &[(0.0, "0.0")]);
}

#[test]
fn an_open_interval() {
    let body = "-(ndtr((t - a) / b) - ndtr((1.0 - a) / b)).ln()";
    assert_same(body, &[(INF, "-log_ndtr((a - 1.0) / b)")]);
    assert_same("ndtr((f64::INFINITY - a) / b) * a", &[(0.0, "a")]);
    assert_same("let cuts = [a, b, f64::INFINITY]; ndtr((cuts[t as usize] - a) / b) * a", &[(2.0, "a")]);
    assert_same("const CUTS: [f64; 2] = [0.0, f64::INFINITY]; sigmoid(CUTS[t as usize] * a) * b", &[(1.0, "b")]);
    assert_same("sigmoid(a + b * t.ln()) * a", &[(0.0, "0.0"), (INF, "a")]);
    assert_same("1.0 / (1.0 + (-a - b * t).exp())", &[(-INF, "0.0"), (INF, "1.0")]);
    assert_same("(-((t - a) * (-b).exp()).exp()).exp()", &[(-INF, "1.0"), (INF, "0.0")]);
    assert_same("a / (a * t + b * b * t) + (-(t - a) * (t - a) / b).exp()", &[(INF, "0.0")]);
}

#[test]
fn every_function_that_saturates() {
    let sum =
        "z.tanh() + z.atan() + erf(z) + erfc(z) + erfcx(z) + log_ndtr(z) + softplus(-z) + (-z).exp2() + (-z).exp_m1()
        + log_add_exp(-z, a) + z.recip() + z.min(b) + a.atan2(z)";
    assert_same(&format!("let z = (t - a) / b; {sum}"), &[(INF, "a + b + 1.0 + std::f64::consts::FRAC_PI_2")]);
}

#[test]
fn every_function_that_is_infinite_on_the_way() {
    let calls = ["z.ln()", "z.log2()", "z.ln_1p()", "z.cosh()", "z.sqrt()", "z.cbrt()", "ln_gamma(z)", "-log_ndtr(-z)"];
    let sum = calls.map(|call| format!("(-a * {call}).exp()")).join(" + ");
    assert_same(&format!("let z = (t - a) / b; {sum}"), &[(INF, "0.0")]);
}

#[test]
fn the_functions_of_likelihoods() {
    let open = "log_ndtr_diff((1.0 - a) / b, (t - a) / b)";
    assert_same(open, &[(INF, "log_ndtr((a - 1.0) / b)")]);
    assert_same("log_diff_exp(-a * b, -a * t) + log1m_exp(-b * t) + exprel(-a * t)", &[(INF, "-a * b")]);
    assert_same("(1.0 + t * a).acosh() + (1.0 - t * b).acos() + sigmoid(a * logit(t * b)) + b", &[(0.0, "b")]);
}

#[test]
fn the_ends_of_the_iterative_functions() {
    let gamma = "log_gammainc(a, t / b).exp() * a + log_gammaincc(a, t * b).exp() * b";
    assert_same(gamma, &[(0.0, "b"), (INF, "a")]);
    assert_same("log_betainc(a, b, t.powf(b)).exp() * a + b", &[(0.0, "b"), (1.0, "a + b")]);
    assert_same("log_stdtr(b, (t - a) / b).exp() * a", &[(-INF, "0.0"), (INF, "a")]);
    assert_same("log_bessel_i(b, t * a).exp() + (-log_bessel_k(b, t * a)).exp() + a", &[(0.0, "a")]);
}

#[test]
fn a_weight_of_zero_removes_an_infinite_slope() {
    assert_same("t * (a - 0.3).sqrt() + (t * b) * (b - 1.5).sqrt() + a * b", &[(0.0, "a * b")]);
    assert_same("ndtr(t - (a - 0.3).sqrt()) + (b - 1.5).sqrt() / t", &[(INF, "1.0")]);
}

#[test]
fn a_constant_counts_as_data() {
    let helper = "fn hazard(t: f64, k: f64, scale: f64) -> f64 { (t / scale).powf(k) }";
    assert_same(&format!("{helper};; hazard(0.0, a, b) + a / (1.0 + (b / 0.0).powf(a)) + b"), &[(0.0, "b")]);
}

#[test]
fn a_rule_of_the_user() {
    let helper = "#[derivative(u = 0.5 * k / u.sqrt(), k = u.sqrt())] fn root(u: f64, k: f64) -> f64 { k * u.sqrt() }";
    assert_same(&format!("{helper};; root(t * a, b) + a"), &[(0.0, "a")]);
}

#[test]
fn an_inner_derivative() {
    assert_same("grad(|u: f64| (t * u).sqrt() + u * u * b, a)", &[(0.0, "2.0 * a * b")]);
    assert_same("grad(|u: f64| ndtr((t - u) / b) * u * u, a)", &[(INF, "2.0 * a")]);
    assert_same("let v = t * a; grad(|u: f64| sigmoid(v * u) * u * b, a)", &[(INF, "b")]);
    // The inner variable varies, although the point is data.
    assert_same("grad(|u: f64| (u * a).tanh() + (u + 1.0).sqrt(), t * b)", &[(0.0, "a + 0.5")]);
}

#[test]
fn an_infinite_function_has_no_finite_inner_derivative() {
    assert_no_slope("a / grad(|u: f64| softplus(x[0] * u), b)", &[INF]);
    let carried = "let mut s = 1.0 / t; let mut sum = 0.0;
        for x in x { sum += a / grad(|u: f64| softplus(s * u), b); s += x; } sum";
    assert_no_slope(carried, &[1.0]);
}

#[test]
fn a_zero_or_an_infinity_that_a_variable_makes_gets_no_help() {
    let bodies = [
        "(a - 0.3).sqrt().powi(2)",
        "(t * b + (a - 0.3)).sqrt().powi(2)",
        "((t + 1.0) * (a - 0.3)).sqrt().powi(2)",
        "1.0 / (b * t + 1.0 / (a - 0.3))",
        "(b * ((t + 1.0) / (a - 0.3)).ln()).exp().recip()",
        "grad(|u: f64| ((a - 0.3) * u).sqrt(), b + t)",
        "a * grad(|u: f64| grad(|w: f64| (u * w).sqrt().powi(2), b), t)",
        "let mut s = t * b; for i in 0..x.len() { s += x[i] * (a - 0.3); } s.sqrt().powi(2)",
    ];
    for body in bodies {
        assert_no_slope(body, &[0.0, 1.0, 0.0]);
    }
}

#[test]
fn a_power_that_jumps_has_no_slope() {
    assert_no_slope("(t * b).powf(a - 0.3).sqrt()", &[]);
}
