//! Derivatives at the edges, in every way that the generator can accumulate them.
//!
//! Each check gives a body in `x` and `y`, a row, and the partials in the order `x y xx xy yy`.

use rowjet_codegen::{Declarations, Number};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Wrappers around `body(x, y, t, n)`: for forward accumulation, for reverse (which many variables force), inside a
/// kept loop, and with its work hoisted.
const WAYS: &str = "
    #[row(wrt(x, y), order = 2)]
    pub fn forward(x: f64, y: f64, t: &[f64], n: u32) -> [f64; 2] { [body(x, y, t, n), 0.0] }
    #[row(wrt(x, y, padding), order = 2)]
    pub fn reverse(x: f64, y: f64, t: &[f64], n: u32, padding: [f64; 16]) -> f64 { body(x, y, t, n) }
    #[row(wrt(x, y), order = 2)]
    pub fn looped(x: f64, y: f64, t: &[f64], n: u32) -> f64 {
let mut a = x;
let mut b = y;
let mut result = 0.0;
        for _ in 0..n { result = body(b, a, t, n); (a, b) = (b, a); }
        result
    }
    #[row(wrt(x, y), uniform(x, y, n), order = 2)]
    pub fn hoisted(x: f64, y: f64, t: &[f64], n: u32) -> f64 { body(x, y, t, n) }
";

/// The body also has `n`, which is 2, and the table `t`, which is `[0, inf, NaN, 3]`.
#[track_caller]
fn check(body: &str, [x, y]: [f64; 2], wanted: [f64; 5]) {
    let source = format!("{WAYS} fn body(x: f64, y: f64, t: &[f64], n: u32) -> f64 {{ {body} }}");
    let declarations = Declarations::parse([("edge.rs", source)]).unwrap_or_else(|error| panic!("{error}"));
    let table = [0.0, INF, NAN, 3.0].map(Number::from).to_vec();
    let row = [vec![x.into()], vec![y.into()], table, vec![2_u32.into()], vec![0.0.into(); 16]];
    for program in declarations.programs() {
        let kernel = program.highest_order();
        let outputs = kernel.evaluate(&row[..kernel.arguments().len()]).unwrap();
        let entries = kernel.outputs().iter().flat_map(|output| output.entries().unwrap_or_default());
        let stored: Vec<_> = entries.map(|entry| entry.variables()).zip(outputs[1..].concat()).collect();
        let got = [&[0][..], &[1], &[0, 0], &[0, 1], &[1, 1]]
            .map(|entry| stored.iter().find(|(by, _)| *by == entry).map_or(0.0, |(_, number)| number.to_f64()));
        let close = |(got, want): (&f64, f64)| *got == want || (got - want).abs() <= 1e-12 * want.abs();
        assert!(got.iter().zip(wanted).all(close), "{}: {body}\ngives {got:?}\nnot   {wanted:?}", program.name());
    }
}

/// The partials of x·y at (−2, 3).
const PRODUCT: [f64; 5] = [3.0, -2.0, 0.0, 1.0, 0.0];

#[test]
fn a_side_not_taken_contributes_nothing() {
    for body in [
        "if x > 0.0 { x.ln() * y } else { x * y }",
        "let root = x.sqrt() * y; if x > 0.0 { root } else { x * y }",
        "let pole = y / (x + 2.0); if x == -2.0 { x * y } else { pole * pole }",
        "let huge = (400.0 * y).exp() * x; if huge.is_finite() { huge } else { x * y }",
        "let root = x.sqrt(); if x < 0.0 { return x * y; } root * y",
        "let mut r = x.ln() * y; if r.is_nan() { r = x * y; } r",
        "match n { 0 => x.sqrt(), 1 => y / (x + 2.0), 2 => x * y, _ => ln_gamma(x) }",
        "[x.sqrt(), y * t[1], x * y][n as usize]",
        "let mut all = [x.sqrt(); 3]; all[n as usize] = x * y; all[2]",
        "if x < 0.0 { if y > 0.0 { x * y } else { x.ln() } } else { (-y).sqrt() }",
        "(x * y).min(x.sqrt() * y)",
        "(x * y).max(-t[1] * y * y)",
        "if n > 2 { (x * t[2] + y * t[1]).tanh() } else { x * y }",
    ] {
        check(body, [-2.0, 3.0], PRODUCT);
    }
}

#[test]
fn a_zero_from_a_branch_absorbs_what_multiplies_it() {
    for zero in [
        "x.max(0.0).sqrt()",
        "(x * y).max(0.0).powf(0.5)",
        "(x.max(0.0) * y).sqrt()",
        "(x.max(0.0) + (-y).max(0.0)).sqrt()",
        "(x.max(0.0) * x.max(0.0) + (1.0 - y).max(0.0)).cbrt()",
        "x.clamp(0.0, 1.0).ln()",
        "(if x > 0.0 { x * y } else { 1.0 }) * t[1]",
        "(if x > 0.0 { x * y } else { 1.0 }) * t[2]",
        "1.0 / (if x > 0.0 { x * y } else { 0.0 })",
        "(x + 2.0).abs().sqrt()",
        "(x + 2.5).floor().sqrt()",
        "(x.max(0.0) as f32).sqrt() as f64",
        "x.max(0.0).mul_add(y, 0.0).sqrt()",
        "x.max(0.0).powi(2).sqrt()",
        "x.max(0.0).sin().sqrt()",
        "(x.max(0.0) / y).sqrt()",
        "x.max(0.0).hypot((-y).max(0.0))",
        "{ let mut w = 0.0; for _ in 0..2 { w += x.max(0.0); } (w * y).sqrt() }",
        "(x.max(0.0).mul_add(y, (-y).max(0.0)) * y).sqrt()",
        "(x.max(0.0).powi(2) * y).sqrt()",
        "(if x > 0.0 { 1.0 } else { 0.0 }) * (x.sqrt() * y)",
    ] {
        check(&format!("x * y + {zero}"), [-2.0, 3.0], PRODUCT);
    }
}

#[test]
fn loops_keep_their_branches_apart() {
    for body in [
        "let mut s = x * y; for i in 0..t.len() { if t[i] < 0.0 { s += x * y * t[i]; } } s",
        "let mut s = 0.0; for i in 0..t.len() { let term = x * y * t[i]; if term.is_finite() { s += term; } } s / 3.0",
        "let mut s = x * y; for _ in 2..n { s = s.sqrt(); } s",
        "let mut s = x.sqrt(); for _ in 0..n { s = x * y; } s",
        "let mut s = x * y; for i in 0..n { if i == 0 { return s; } s = s.ln(); } s.sqrt()",
        "let mut s = x; for i in 0..9 * n { if i == 1 { return s; } s *= y; if i > 0 { s = s.sqrt(); } } s.ln()",
        "let mut s = 0.0; for _ in 0..n { s += x.max(0.0); } x * y + s.sqrt()",
        "let mut s = x; for _ in 0..n { s = s.max(0.0).sqrt(); } x * y + s",
        "let mut s = 0.0; for i in 0..n { for _ in 0..=i { if x > 0.0 { s += y * y; } } } x * y + s.sqrt()",
        "let mut s = 0.0; for _ in 0..n { s += x.max(0.0) * y; } x * y + s.sqrt()",
        "let mut w = 0.0; for _ in 0..n { if x > 0.0 { w += 1.0; } } x * y + (w * y).sqrt()",
        "let mut s = x.sqrt(); for _ in 0..n { s *= y; } if x > 0.0 { s } else { x * y }",
    ] {
        check(body, [-2.0, 3.0], PRODUCT);
    }
}

#[test]
fn ties_split_evenly() {
    check("x.max(y)", [1.0, 1.0], [0.5, 0.5, 0.0, 0.0, 0.0]);
    check("(x * x).min(y * y)", [3.0, -3.0], [3.0, -3.0, 1.0, 0.0, 1.0]);
    check("x.max(x) * y", [-2.0, 3.0], PRODUCT);
    check("x.max(y).max(1.0)", [1.0, 1.0], [0.25, 0.25, 0.0, 0.0, 0.0]);
    check("x.clamp(y, 2.0)", [0.0, -0.0], [0.5, 0.5, 0.0, 0.0, 0.0]);
    check("x.abs() * y + x", [0.0, 3.0], [1.0, 0.0, 0.0, 0.0, 0.0]);
    check("x.max(y)", [NAN, 1.0], [0.0, 1.0, 0.0, 0.0, 0.0]);
}

#[test]
fn a_value_that_is_zero_keeps_the_slope_of_its_rule() {
    check("x * 0.0_f64.max(y)", [3.0, 0.0], [0.0, 1.5, 0.0, 0.5, 0.0]);
    check("x * xlogy(y, 2.0)", [3.0, 0.0], [0.0, 3.0, 0.0, 1.0, 0.0].map(|k| k * std::f64::consts::LN_2));
    check("y.powf(x).exp()", [2.0, 1.0], [0.0, 2.0, 0.0, 1.0, 6.0].map(|k| k * std::f64::consts::E));
    check("x.powf(y) * 3.0", [2.0, 0.0], [0.0, 3.0 * 2.0_f64.ln(), 0.0, 1.5, 3.0 * 2.0_f64.ln().powi(2)]);
}

#[test]
fn ordinary_results_do_not_overflow_on_the_way() {
    let small = (-400.0_f64).exp();
    check("1.0 / (1.0 + x.exp())", [400.0, 0.0], [-small, 0.0, small, 0.0, 0.0]);
    check("y / (1.0 + x.exp())", [800.0, 2.0], [0.0; 5]);
    check("y / (1.0 + (-x).exp())", [-400.0, 2.0], [2.0 * small, small, 2.0 * small, small, 0.0]);
    check("(x.exp() + y.exp()).ln()", [400.0, 400.0], [0.5, 0.5, 0.25, -0.25, 0.25]);
    check("(x.exp() + y.exp()).ln()", [-400.0, -400.0], [0.5, 0.5, 0.25, -0.25, 0.25]);
    check("x.exp() / (x.exp() + 3.0 * y.exp())", [400.0, 400.0], [0.1875, -0.1875, 0.09375, -0.09375, 0.09375]);
    check("(x * x + y * y).sqrt()", [3e120, 4e120], [0.6, 0.8, 1.28e-121, -9.6e-122, 7.2e-122]);
    check("(x * x + y * y).sqrt()", [3e-120, 4e-120], [0.6, 0.8, 1.28e119, -9.6e118, 7.2e118]);
    check("x / y", [1e200, 1e120], [1e-120, -1e-40, 0.0, -1e-240, 2e-160]);
}

#[test]
fn a_large_denominator_of_several_variables_does_not_underflow() {
    let small = (-400.0_f64).exp();
    check("1.0 / (x.exp() + 3.0 * y.exp())", [400.0, 400.0], [-1.0, -3.0, -0.5, 1.5, 1.5].map(|k| k * small / 16.0));
    check("1.0 / (1.0 + (x + y).exp())", [150.0, 250.0], [-small, -small, small, small, small]);
    check("1.0 / (1.0 + x * y.exp())", [1.0, 400.0], [-small, -small, 2.0 * small, small, small]);
}

#[test]
fn a_small_denominator_of_several_variables_does_not_overflow() {
    let large = 400.0_f64.exp();
    check("1.0 / (x.exp() + 3.0 * y.exp())", [-400.0, -400.0], [-1.0, -3.0, -0.5, 1.5, 1.5].map(|k| k * large / 16.0));
}
