//! Kept loops and arrays in memory.

use super::{INF, POINT, assert_same_with, compiled, methods, partials};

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
fn a_pole_of_a_variable_is_not_taken_for_an_overflow() {
    // The true slopes are not 0.
    let bodies = [
        "let u: Vec<f64> = x.iter().map(|x| 1.0 / (a - x) + x).collect(); u.iter().map(|u| b / u).sum()",
        "b / (1.0 + (a - x[0]).powi(-1))",
        "b / (1.0 + (2.0 / (a - x[0])).powf(1.0 + t))",
        "b / (a - x[0]).ln()",
    ];
    for body in bodies {
        for (choices, _) in methods() {
            let found = partials(compiled(body, 1, choices).programs()[0].highest_order(), 0.0, &[POINT[0]]);
            assert!(!found[&vec![0]].is_finite(), "{body} with {choices:?}: {found:?}");
        }
    }
}

#[test]
fn an_infinity_that_is_not_followed_leaves_no_wrong_slope() {
    for count in ["x.len()", "6"] {
        let body = format!("let mut s = t * b; for i in 0..{count} {{ s += x[i] * a; }} sigmoid(s / b) + a");
        for (choices, _) in methods() {
            let declarations = compiled(&body, 1, choices);
            let found = partials(declarations.programs()[0].highest_order(), 1.0, &[1.0, 1.0, INF, 1.0, 1.0, 1.0]);
            for (variable, right) in [(0, 1.0), (1, 0.0)] {
                let slope = found[&vec![variable]];
                assert!(slope == right || slope.is_nan(), "{body} with {choices:?} has slope {slope}");
            }
        }
    }
}
