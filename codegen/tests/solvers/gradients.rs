//! Inner derivatives.

use crate::assert_same;

const POINTS: &[[f64; 2]] = &[[0.7, 1.3], [0.0, 0.4], [-1.1, 2.0]];

#[test]
fn nested_derivatives_keep_their_variables_apart() {
    assert_same("grad(|x| (a * x).sin(), b)", "a * (a * b).cos()", 4, POINTS, 1e-14);
    assert_same("grad(|x| x * grad(|y| x + y, x), a) * b", "b", 4, POINTS, 0.0);
    assert_same("grad(|x| x * grad(|y| x * y * y, x), a) + b", "6.0 * a * a + b", 4, POINTS, 1e-15);
    assert_same("grad(|x| x * a, a) + grad(|_| a * b, b)", "a", 4, POINTS, 0.0);
    assert_same("grad(|x| grad(|y| grad(f64::exp, y * a), x), b)", "a * a * (a * b).exp()", 4, POINTS, 1e-14);
}

#[test]
fn a_helper_may_be_named() {
    assert_same("fn cube(x: f64) -> f64 { x * x * x };; grad(cube, a * b)", "3.0 * (a * b).powi(2)", 4, POINTS, 1e-15);
    assert_same(
        "let (v, s) = value_and_grad(|x| x.sin() * b, a); v * s",
        "b * b * a.sin() * a.cos()",
        4,
        POINTS,
        1e-14,
    );
}

#[test]
fn builtins_have_derivatives_past_the_fourth() {
    let density = "(-0.5 * (a * b).powi(2)).exp() * 0.3989422804014327";
    assert_same("grad(ndtr, a * b)", density, 4, POINTS, 1e-13);
    assert_same("grad(log_ndtr, a * b)", &format!("{density} / ndtr(a * b)"), 4, POINTS, 1e-12);
    assert_same("grad(erf, a * b)", "1.1283791670955126 * (-(a * b).powi(2)).exp()", 4, POINTS, 1e-13);
    assert_same("grad(erfcx, a + b)", "2.0 * (a + b) * erfcx(a + b) - 1.1283791670955126", 4, POINTS, 1e-12);
    assert_same("grad(ln_gamma, a + b)", "digamma(a + b)", 4, POINTS, 1e-13);
    assert_same("grad(softplus, a * b)", "sigmoid(a * b)", 4, POINTS, 1e-14);
}

#[test]
fn gradients_of_arrays() {
    let two = "let [p, q] = grad(|[x, y]: [f64; 2]| x * x * y.sin() + a * y, [a, b]); p * q";
    assert_same(two, "2.0 * a * b.sin() * (a * a * b.cos() + a)", 4, POINTS, 1e-14);
    let many = "let x: [f64; 6] = std::array::from_fn(|i| a + b * i as f64);
        let g = grad(|x: [f64; 6]| x.iter().map(|x| x.exp()).sum::<f64>().ln(), x); g[4]";
    let softmax = "(a + 4.0 * b).exp() / (0..6).map(|i| (a + b * i as f64).exp()).sum::<f64>()";
    assert_same(many, softmax, 3, POINTS, 1e-13);
}

#[test]
fn through_loops_and_memory() {
    let series = "grad(|x| { let mut term = 1.0; let mut sum = 1.0;
        for k in 1..60 { term *= x * b / k as f64; sum += term; } sum.ln() * sum }, a)";
    assert_same(series, "b * (a * b).exp() * (1.0 + a * b)", 3, POINTS, 1e-13);
    let stored = "let (value, slope) = value_and_grad(|x| {
            let mut powers = vec![1.0; 40];
            for k in 1..40 { powers[k] = powers[k - 1] * x * b / k as f64; }
            let mut sum = 0.0;
            for k in (0..40).rev() { sum += powers[k]; }
            sum * powers[1]
        }, a);
        value.sin() + slope";
    assert_same(stored, "(a * b * (a * b).exp()).sin() + b * (a * b).exp() * (1.0 + a * b)", 3, POINTS, 1e-13);
}

#[test]
fn inside_loops() {
    let descent = "let mut x = a; for _ in 0..30 { x -= 0.1 * grad(|x| 0.5 * b * x * x, x); } x";
    assert_same(descent, "a * (1.0 - 0.1 * b).powi(30)", 4, POINTS, 1e-13);
    let outside = "let mut sum = 0.0; let mut w = vec![0.0; 20];
        for i in 0..20 { w[i] = a * i as f64; sum += grad(|x| x * x * w[i] + x * w[i / 2], b); } sum";
    assert_same(outside, "380.0 * a * b + 90.0 * a", 3, POINTS, 1e-14);
}

#[test]
fn a_side_not_taken_adds_nothing() {
    assert_same("grad(|x| if x > 0.0 { x.sqrt() * b } else { x * b }, a)", "b", 4, &[[0.0, 2.0], [-1.0, 0.5]], 0.0);
    assert_same("grad(|x| x * x + x, if b > 0.0 { 0.0 } else { a }) * a * b", "a * b", 4, POINTS, 0.0);
}

#[test]
fn a_rule_can_name_its_result() {
    let lambert = "#[derivative(x = (-result).exp() / (1.0 + result))]
        fn w(x: f64) -> f64 {
            let mut w: f64 = 0.0;
            loop { let step = (w - x * (-w).exp()) / (w + 1.0); w -= step; if step.abs() < 1e-15 { return w; } }
        };; w(b * b.exp()) * a";
    assert_same(lambert, "a * b", 4, &[[0.7, 0.0], [2.0, 0.8]], 1e-12);
    let long = "#[derivative(x = result)] fn all(x: f64) -> [f64; 40] { std::array::from_fn(|i| i as f64 * x.exp()) };;
        let all = all(a * b); let mut sum = 0.0; for i in 0..40 { sum += all[i]; } sum";
    assert_same(long, "780.0 * (a * b).exp()", 3, POINTS, 1e-14);
    let looping = "#[derivative(x = { let mut sum = 0.0; for _ in 0..50 { sum += x / 25.0; } sum })]
        fn square(x: f64) -> f64 { x * x };; let mut y = 0.0; for _ in 0..30 { y = 0.5 * y + square(a) * b + a; } y";
    assert_same(looping, "(a * a * b + a) * (2.0 - 0.5f64.powi(29))", 2, POINTS, 1e-14);
    let own = "#[derivative(x = result, result = x)] fn g(x: f64, result: f64) -> f64 { x * result };; g(a, b)";
    assert_same(own, "a * b", 2, POINTS, 0.0);
}

#[test]
fn a_variable_of_a_long_gradient_may_be_a_denominator() {
    let gradient = "grad(|p: [f64; 4]| p[1] / p[0] + 1.0 / (p[0] + p[2].exp()), [a, b, b, b])[0]";
    assert_same(gradient, "-b / (a * a) - (a + b.exp()).powi(-2)", 3, &[[0.5, 0.8]], 1e-13);
}

#[test]
fn inner_derivatives_take_functions_past_order_4() {
    // Each function of `u`, and its second derivative at `a` in terms of others.
    let cases = [
        ("u.atan() * b", "-2.0 * a * b / (1.0 + a * a).powi(2)"),
        ("u.atan2(b)", "-2.0 * a * b / (b * b + a * a).powi(2)"),
        ("u.hypot(b)", "b * b / (a * a + b * b).sqrt().powi(3)"),
        ("u.powf(b)", "b * (b - 1.0) * ((b - 2.0) * a.ln()).exp()"),
        ("b.powf(u)", "b.ln().powi(2) * (a * b.ln()).exp()"),
        ("u.cbrt() * b", "-2.0 / 9.0 * b * (-5.0 / 3.0 * a.ln()).exp()"),
        ("xlogy(b, u)", "-b / (a * a)"),
    ];
    for (function, second) in cases {
        let body = format!("grad(|w: f64| grad(|u: f64| {function}, w), a)");
        assert_same(&body, second, 4, &[[0.37, 0.8], [2.6, 1.3]], 1e-10);
    }
}
