//! Kept loops and arrays in memory.

use super::{INF, assert_same_with, compiled, methods, partials};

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
