//! Kept loops and arrays in memory.

use super::{INF, POINT, assert_no_slope, assert_same_with};

/// Makes a third number enter a loop, so that a sweep reverses it.
const THIRD: &str = "let c = a * b;";

#[test]
fn a_distance_of_zero() {
    let body = "let mut s = 0.0; for i in 0..x.len() { let d = t * x[i] / (a + b * i as f64 + c); s += d * d; }
        (-s.sqrt()).exp() * a";
    let closed_form = "(-(1.0 / (a + b + a * b))).exp() * a";
    assert_same_with(&format!("{THIRD} {body}"), &[0.0, 1.0, 0.0], &[(0.0, "a"), (1.0, closed_form)]);
}

#[test]
fn an_edge_in_one_iteration() {
    let body = "let mut s = 0.0; for i in 0..x.len() { s += c * ndtr((x[i] - a) / b) + (-(x[i] / b).sqrt()).exp(); } s";
    let closed_form = "a * b * (1.0 + ndtr(-a / b) + ndtr((2.0 - a) / b)) + 1.0 + (-(2.0 / b).sqrt()).exp()";
    assert_same_with(&format!("{THIRD} {body}"), &[0.0, INF, 2.0], &[(0.0, closed_form)]);
}

#[test]
fn an_alternative_at_an_infinite_price() {
    let body = "let mut s = 0.0; for i in 0..x.len() { s += (c - b * x[i] * a).exp(); } s.ln()";
    assert_same_with(&format!("{THIRD} {body}"), &[2.0, INF], &[(0.0, "-a * b")]);
}

#[test]
fn a_state_that_stays_pinned() {
    let body = "let mut s = t * a; for i in 0..x.len() { s = (s * b).sqrt() + x[i] * c; } s";
    assert_same_with(&format!("{THIRD} {body}"), &[0.0, 0.0, 1.0, 0.0], &[(0.0, "(a * b * b).sqrt()")]);
}

#[test]
fn a_quotient_that_a_sweep_needs_again() {
    let body = "let mut s = c; for i in 0..x.len() { s = s * (a / (x[i] * b)) + c; } s";
    assert_same_with(&format!("{THIRD} {body}"), &[1.0, INF, 2.0], &[(0.0, "0.5 * a * a + a * b")]);
}

#[test]
fn numbers_in_memory() {
    let body = "let mut u = vec![0.0; x.len()];
        for i in 0..x.len() { u[i] = x[i] * a; }
        for i in 0..x.len() { u[i] = (u[i] / b).sqrt(); }
        let mut s = 0.0;
        for i in 0..x.len() { s += (-u[i].sqrt() * b).exp(); } s";
    assert_same_with(body, &[0.0, 1.0], &[(0.0, "1.0 + (-(a / b).sqrt().sqrt() * b).exp()")]);
}

#[test]
fn an_open_interval_around_an_inner_product() {
    let body = "let mut s = 0.0; for i in 0..x.len() { s += x[i] * a; } ndtr((t - s) / b) * s";
    assert_same_with(body, &[1.0, 2.0], &[(INF, "3.0 * a")]);
    assert_same_with(&body.replace("x.len()", "6"), &[1.0; 6], &[(INF, "6.0 * a")]);
}

#[test]
fn bounds_that_are_kept_in_memory() {
    let cuts = "let mut cuts = vec![f64::NEG_INFINITY; x.len() + 2];
        for i in 0..x.len() { cuts[i + 1] = x[i] * a; }
        cuts[x.len() + 1] = f64::INFINITY;
        let y = t as usize;
        sigmoid((cuts[y + 1] - a) / b) - sigmoid((cuts[y] - a) / b)";
    assert_same_with(cuts, &[2.0], &[(0.0, "sigmoid(a / b)"), (1.0, "1.0 - sigmoid(a / b)")]);
    let in_place = "let mut z = x.to_vec();
        for z in z.iter_mut() { *z = (*z - a) / b; }
        z.iter().map(|&z| ndtr(z * a)).sum()";
    assert_same_with(in_place, &[-INF, 1.0, INF], &[(0.0, "1.0 + ndtr((1.0 - a) / b * a)")]);
}

#[test]
fn a_bound_that_one_iteration_leaves_for_the_next() {
    let body = "let mut lo = f64::NEG_INFINITY; let mut s = 0.0;
        for time in x { let hi = time.ln() - a; s += log_ndtr_diff(lo / b, hi / b) * c; lo = hi; } s";
    let closed_form = "a * b * (log_ndtr(-a / b) + log_ndtr(a / b))";
    assert_same_with(&format!("{THIRD} {body}"), &[1.0, INF], &[(0.0, closed_form)]);
}

#[test]
fn a_dose_of_zero_in_a_long_sum() {
    for count in ["x.len()", "6"] {
        let body = format!("let mut s = c; for i in 0..{count} {{ s += (x[i] / 2.0).ln() * a; }} sigmoid(s / b) + c");
        assert_same_with(&format!("{THIRD} {body}"), &[1.0, 3.0, 0.0, 1.0, 1.0, 1.0], &[(0.0, "a * b")]);
    }
}

#[test]
fn an_infinite_offset_before_a_loop() {
    let body = "let mut s = t * b; for i in 0..x.len() { s += x[i] * a + c; } sigmoid(s / b) * a";
    assert_same_with(&format!("{THIRD} {body}"), &[1.0, 2.0], &[(INF, "a"), (-INF, "0.0")]);
}

#[test]
fn an_infinite_covariate_in_an_inner_product() {
    let x = [1.0, 1.0, INF, 1.0, 1.0, 1.0];
    for count in ["x.len()", "6"] {
        let body = format!("let mut s = t * b; for i in 0..{count} {{ s += x[i] * a + c; }} sigmoid(s / b) * b + a");
        assert_same_with(&format!("{THIRD} {body}"), &x, &[(1.0, "a + b")]);
    }
    let hidden_layer = "let mut out = 0.0; for j in 0..x.len() {
        let mut s = c; for i in 0..x.len() { s += x[i] * (a + j as f64); } out += b * s.tanh(); } out";
    assert_same_with(&format!("{THIRD} {hidden_layer}"), &x, &[(0.0, "6.0 * b")]);
}

#[test]
fn a_product_of_an_infinite_sum_keeps_its_slope_elsewhere() {
    // The slope of the second term by `b` is the first product of the sum.
    let body = "sigmoid(a * x[0] + b * x[1] + a * x[2] + b * x[3]) + a * b * x[0]";
    assert_same_with(body, &[3.0, INF, 1.0, 1.0], &[(0.0, "1.0 + 3.0 * a * b")]);
}

#[test]
fn infinities_in_roots_and_integrals() {
    let integral = "integrate(|z: f64| a * z * ndtr((t * b - z) * a), 0.0, b)";
    assert_same_with(integral, &[], &[(INF, "0.5 * a * b * b"), (-INF, "0.0")]);
    let root = "find_root(|z: f64| z * b - a * sigmoid((t * a + z) * b), 0.0)";
    assert_same_with(root, &[], &[(INF, "a / b")]);

    let stored = "let v: Vec<f64> = x.iter().map(|x| x * a).collect();";
    for solver in
        ["integrate(|z: f64| (v[0] * z).sqrt() + b, 1.0, 2.0)", "find_root(|z: f64| z - b - (v[0] * z).sqrt(), 1.0)"]
    {
        assert_same_with(&format!("{stored} {solver}"), &[0.0, 1.0], &[(0.0, "b")]);
    }
}

#[test]
fn an_inner_derivative_of_what_a_loop_has_made_infinite() {
    let slope = "grad(|u: f64| sigmoid((s * u + u) * u) * u * b, a)";
    let after = format!("let mut s = t; for x in x {{ s += x * a; }} {slope}");
    assert_same_with(&after, &[1.0, INF], &[(0.0, "b")]);
    let within = format!("let mut s = t * a; let mut sum = 0.0; for x in x {{ sum += {slope}; s += x * b; }} sum");
    assert_same_with(&within, &[1.0, 2.0], &[(INF, "2.0 * b")]);
}

#[test]
fn an_infinite_argument_of_a_polynomial() {
    let spelled_out = "let u = t - a; a + 1.0 / ((((b * u + a) * u + b) * u + a) * u + b)";
    assert_same_with(spelled_out, &[], &[(INF, "a")]);
    let in_a_loop = "let mut p = c; for x in x { p = p * (t - a) + x * b; } (-p).exp() + a";
    assert_same_with(&format!("{THIRD} {in_a_loop}"), &[1.0, 2.0, 3.0], &[(INF, "a")]);
}

#[test]
fn an_infinite_state_of_a_recurrence() {
    // A filter's variance, from a diffuse start.
    let filter = "let mut p = t; for x in x { p = 1.0 / (1.0 / (a * a * p + c) + x / b); } p";
    let closed_form = "1.0 / (1.0 / (a * a * b + a * b) + 2.0 / b)";
    assert_same_with(&format!("{THIRD} {filter}"), &[1.0, 2.0], &[(INF, closed_form)]);

    let hazard = "let mut h = c; let mut s = 0.0; for x in x { h = h * a + x * b; s += (-h).exp(); } s";
    assert_same_with(&format!("{THIRD} {hazard}"), &[1.0, INF, 2.0], &[(0.0, "(-(a * b * a + b)).exp()")]);

    let cells = "let mut u = x.to_vec(); for _ in x { for u in u.iter_mut() { *u = *u * a + b; } }
        u.iter().map(|u| u.tanh()).sum()";
    assert_same_with(cells, &[INF, 1.0], &[(0.0, "1.0 + ((a + b) * a + b).tanh()")]);
}

#[test]
fn a_pole_in_a_loop_is_not_taken_for_an_infinity_from_data() {
    // The true slopes are not 0. Each `t` could have made the infinity.
    let bodies = [
        "let mut s = t * b; for x in x { s = s * b + 1.0 / (a - x); } b / s",
        "let mut s = t * b; for x in x { s = s * b - (a - x).ln(); } (-s * c).exp().powf(1.0 / c)",
        "let mut s = c; for x in x { s += t * b + b / (a - x); } s.atan()",
        "let mut s = c; for x in x { s += t * b + (a - x).ln(); } s.exp()",
        "let mut s = c; for x in x { s += t * b + b / (a - x); } x.iter().map(|x| (s + x).atan()).sum()",
        "(t * b + x[0] * c + (t + 1.0) * a + b / (a - x[0])).atan()",
        "let mut d = t * b; for x in x { d = d * c + (a - x); } b / (1.0 + c / d)",
        "let mut d = t * b; for x in x { d = d * c + (a - x); } b / (1.0 + c * d.powi(-1))",
        "let u: Vec<f64> = x.iter().map(|x| t + b / (a - x)).collect(); u.iter().map(|u| (u * c).atan()).sum()",
    ];
    for body in bodies {
        assert_no_slope(&format!("{THIRD} {body}"), &[POINT[0]]);
    }
}
