//! Zeros, infinities and refusals, which a sweep must treat as unrolled code does.

use rowjet_codegen::Number;

use super::{compilations, kernel, numbers, output};
use crate::{accepted, refused};

/// The gradient of a function of `x` and `n` is exactly `wanted`, however it is compiled. Its Hessian is finite.
#[track_caller]
fn has_gradient(body: &str, x: [f64; 5], n: usize, wanted: [f64; 5]) {
    for ty in ["[f64; 5]", "&[f64]"] {
        let source = format!("#[row(wrt(x), order = 2)] fn f(x: {ty}, n: usize) -> f64 {{ {body} }}");
        for (choices, declarations) in compilations(&source) {
            let arguments = [numbers(&x), vec![n.into()]];
            for name in ["order1", "order2"] {
                assert_eq!(output(kernel(&declarations, name), &arguments, "gradient"), wanted, "{choices:?} {ty}");
            }
            let hessian = output(kernel(&declarations, "order2"), &arguments, "hessian");
            assert!(hessian.iter().all(|number| number.is_finite()), "{choices:?} {ty}: {hessian:?}");
        }
    }
}

#[test]
fn a_last_state_that_nothing_uses_may_have_an_infinite_slope() {
    let body = "let (mut state, mut s) = (x[0], 0.0);
        for i in 0..n { s += state * x[4]; state = (x[i + 1] * x[3] * state).sqrt(); } s";
    has_gradient(body, [4.0, 1.0, 0.0, 1.0, 1.0], 2, [1.25, 1.0, 0.0, 1.0, 6.0]);
}

#[test]
fn a_loop_of_no_iterations_passes_on_no_infinity() {
    let body = "let (a, b, c) = (x[0].sqrt(), x[1].sqrt(), x[2].sqrt());
        let mut s = x[3]; for _ in 0..n { s = s * a + b * c; } s";
    has_gradient(body, [0.0, 0.0, 0.0, 1.0, 1.0], 0, [0.0, 0.0, 0.0, 1.0, 0.0]);
}

#[test]
fn what_follows_a_return_contributes_nothing() {
    let body = "let mut s = x[0] * x[1] * x[2];
        for i in 0..n { if i == 1 { return s; } s = s * x[3] + (x[4] - i as f64).ln(); } s";
    has_gradient(body, [1.0, 2.0, 3.0, 0.5, 1.0], 9, [3.0, 1.5, 1.0, 6.0, 1.0]);
}

#[test]
fn a_number_in_memory_that_is_never_read_or_is_overwritten_contributes_nothing() {
    let body = "let mut u = [0.0; 5]; for i in 0..5 { u[i] = x[i].sqrt(); } u[n] = x[4];
        let mut s = 0.0; for i in 1..5 { s += u[i]; } s";
    has_gradient(body, [0.0, 4.0, 0.0, 1.0, 1.0], 2, [0.0, 0.25, 0.0, 0.5, 1.5]);
}

#[test]
fn a_zero_from_a_branch_absorbs_an_infinite_slope_in_every_iteration() {
    let body = "let mut s = 0.0; for i in 0..n { s += (x[i] - x[4]).max(0.0).sqrt() * x[3]; } s";
    has_gradient(body, [-1.0, 5.0, 0.0, 1.0, 1.0], 3, [0.0, 0.25, 0.0, 2.0, -0.25]);
}

#[test]
fn an_adjoint_that_only_happens_to_be_zero_gets_no_help() {
    let source = "#[row(wrt(x))] fn f(x: &[f64]) -> f64 {
        let mut u = x.to_vec();
        for i in 0..u.len() { u[i] = u[i].sqrt(); }
        let mut s = 0.0;
        for i in 0..u.len() { s -= u[i] * u[i]; }
        s }";
    let gradient = output(kernel(&accepted(source), "order1"), &[numbers(&[0.0, 4.0])], "gradient");
    assert!(gradient[0].is_nan() && gradient[1] == -1.0, "{gradient:?}");
}

#[test]
fn a_branch_goes_the_same_way_when_its_condition_is_computed_again() {
    // The product rounds to 1, so the difference is 0. Fused, it would be below 0.
    let epsilon = 2_f64.powi(-30);
    let body = "let mut s = 0.0;
        for i in 0..n { s += if x[i] * x[i + 1] - x[i + 2] < 0.0 { x[i + 3] } else { x[i + 4] }; } s";
    has_gradient(body, [1.0 + epsilon, 1.0 - epsilon, 1.0, 0.0, 0.0], 1, [0.0, 0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_quotient_keeps_its_slope_next_to_overflow() {
    let source = "#[row(wrt(x))] fn f(x: f32, t: f32) -> f32 { 1.0 / (1.0 + (x * t).exp()) }";
    let arguments = [1.0_f32, 85.0].map(|number| vec![Number::from(number)]);
    let slope = output(kernel(&accepted(source), "order1"), &arguments, "gradient")[0];
    assert!((slope / (-85.0 * (-85.0_f64).exp()) - 1.0).abs() < 1e-5, "{slope:e}");
}

#[test]
fn a_row_that_has_failed_leaves_its_loops() {
    let cases = [
        (
            "let mut s = 1.0; for i in 0..t.len() - 1 { s *= t[i] * t[i + 1]; } s",
            "index out of range for the table `t`",
        ),
        ("let mut s = 1.0; for _ in 0..n { assert!(s < 0.0, \"no\"); s *= t[0]; } s", "no"),
        ("assert!(n < 9, \"no\"); let mut s = 1.0; for _ in 0..n { s *= t[0]; } s", "no"),
    ];
    for (body, message) in cases {
        let declarations =
            accepted(&format!("#[row(wrt(t), order = 2)] fn f(t: &[f64], n: usize) -> f64 {{ {body} }}"));
        for kernel in declarations.programs()[0].kernels() {
            let error = kernel.evaluate(&[Vec::new(), vec![Number::from(usize::MAX)]]).unwrap_err();
            assert!(error.to_string().ends_with(message), "{kernel:?}: {error}");
        }
    }
}

#[test]
fn an_empty_table_has_a_value_and_no_derivatives() {
    let source = "#[row(wrt(w, x), order = 2)] fn f(w: &[f64], x: f64) -> f64 {
        let mut s = x * x; for i in 0..w.len() { s *= w[i]; } s }";
    let declarations = accepted(source);
    let of = |name| output(kernel(&declarations, "order2"), &[Vec::new(), numbers(&[3.0])], name);
    let names = ["value", "gradient_w", "gradient_x", "hessian_w_w", "hessian_w_x", "hessian_x_x"];
    assert_eq!(names.map(of), [vec![9.0], vec![], vec![6.0], vec![], vec![], vec![2.0]]);
}

#[test]
fn a_direction_must_be_as_long_as_its_table() {
    let declarations = accepted("#[row(wrt(w), contract(hessian))] fn f(w: &[f64]) -> f64 { w[0] * w[0] }");
    let error = kernel(&declarations, "hessian_vector").evaluate(&[numbers(&[1.0, 2.0]), numbers(&[1.0])]).unwrap_err();
    assert!(error.to_string().ends_with("a direction for `w` must be as long as `w`"), "{error}");
}

#[test]
fn the_fields_of_an_array_of_structs_keep_the_order_of_their_variables() {
    let source = "#[row(wrt(p), order = 2, contract(hessian))] fn f(p: [(f64, f64); 5], n: usize) -> f64 {
        let mut s = 0.0; for i in 0..n { s += p[i].0 * p[i].0 * p[i].1; } s }";
    let firsts = [1.0, 2.0, 3.0, 4.0, 5.0];
    let direction: Vec<f64> = (0..10).map(|variable| f64::from(variable == 2)).collect();
    let arguments = [numbers(&firsts), numbers(&[10.0; 5]), vec![2_usize.into()], numbers(&direction)];
    for (_, declarations) in compilations(source) {
        let gradient = output(kernel(&declarations, "order2"), &arguments[..3], "gradient");
        assert_eq!(gradient, [20.0, 1.0, 40.0, 4.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        let row = [0.0, 0.0, 20.0, 4.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        assert_eq!(output(kernel(&declarations, "order2"), &arguments[..3], "hessian")[20..30], row);
        assert_eq!(output(kernel(&declarations, "hessian_vector"), &arguments, "product"), row);
    }
}

#[test]
fn generated_names_must_differ() {
    let error = refused("#[row(wrt(w), contract(hessian))] fn f(w: &[f64], u_w: f64) -> f64 { w[0] * u_w }");
    assert!(error.contains("two arguments or results of `hessian_vector` would be named `u_w`"), "{error}");
}
