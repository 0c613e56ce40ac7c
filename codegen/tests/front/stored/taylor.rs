//! Long arrays in a program with `taylor`, which are always in memory.

use rowjet_codegen::testing::{self, Storage};
use rowjet_codegen::{Declarations, Number};

use super::cases::{CASES, HELPERS, body};
use super::{evaluate, kernel, wave};

fn parse(n: usize, programs: &str) -> Declarations {
    Declarations::parse([("a.rs", format!("const N: usize = {n}; {HELPERS} {programs}"))])
        .unwrap_or_else(|error| panic!("{programs}\n{error}"))
}

fn declared(body: &str) -> String {
    format!("#[row(taylor(x), uniform(k))] fn f(x: &V, k: usize) -> f64 {{ {body} }}")
}

fn agrees_with_unrolled(n: usize, statements: &str) {
    let x = wave(n, 0.13);
    let v = wave(n, 1.3);
    let k = [Number::from(31_usize)];
    let body = body(statements);
    let got = evaluate(kernel(&parse(n, &declared(&body)), "taylor"), &[&x, &k, &[0_usize.into()], &v]);
    let along = format!(
        "const N: usize = {n}; {HELPERS}
        fn f(x: &V, k: usize) -> f64 {{ {body} }}
        #[row(wrt(t), order = 2)] fn along(x: V, k: usize, v: V, t: f64) -> f64 {{
            let mut moved = x; for i in 0..N {{ moved[i] += t * v[i]; }} f(&moved, k) }}"
    );
    let unrolled = testing::parse_with(&along, Storage::Unrolled).unwrap();
    let want = evaluate(kernel(&unrolled, "order2"), &[&x, &k, &v, &[0.0.into()]]);
    // A slope is a sum of terms of either sign, about as large as the value.
    let close = |got: f64, exact: f64| (got - exact).abs() <= 1e-13 * (exact.abs() + want[0].abs());
    assert!(want[2] != 0.0 && want[2].is_finite(), "{statements} tests nothing: {want:?}");
    assert!(
        got[0] == want[0] && close(got[1], want[1]) && close(2.0 * got[2], want[2]),
        "{statements}: {got:?} {want:?}"
    );
}

#[test]
fn stored_arrays_agree_with_unrolled_ones() {
    CASES.iter().for_each(|statements| agrees_with_unrolled(34, statements));
}

#[test]
fn the_code_does_not_grow_with_the_arrays() {
    for statements in CASES {
        let operations = |n| kernel(&parse(n, &declared(&body(statements))), "taylor").operations();
        let few = operations(9000);
        let many = operations(10_000);
        assert!(many == few && many < 1500, "{statements}: {few} and {many} operations");
    }
}

#[test]
fn short_arrays_are_stored_too_if_they_would_unroll_into_much_code() {
    let layers = "let mut h = *x;
        for _ in 0..3 {
            let mut next = [0.0; N];
            for i in 0..N { for j in 0..N { next[i] += RAMP[(i + j) % N] * h[j] * x[(i + k) % N]; } }
            for i in 0..N { h[i] = next[i] / (1.0 + next[i] * next[i]); }
        }
        y = h;";
    agrees_with_unrolled(12, layers);
    for n in [12, 32] {
        assert!(kernel(&parse(n, &declared(&body(layers))), "taylor").operations() < 1000);
    }
    assert_eq!(testing::memory(kernel(&parse(12, &declared(&body("y = smooth(*x);"))), "taylor")), 0);
}

#[test]
fn a_loop_on_a_side_that_is_not_taken_does_not_run() {
    // It would take 4000³ steps.
    let nest = "for a in 0..N { for b in 0..N { for c in 0..N { s += x[a] * x[b] * x[c]; } } }";
    let declarations = parse(4000, &declared(&format!("let mut s = x[0]; if k > 0 {{ {nest} }} s")));
    assert_eq!(evaluate(kernel(&declarations, "order0"), &[&[Number::from(2.0); 4000], &[0_usize.into()]]), [2.0]);
}

#[test]
fn memory_is_taken_only_by_what_is_needed_at_once() {
    // In bytes for each element. A derivative takes one more, to say where a branch has made it zero.
    let bytes = |body: &str| {
        let declarations = parse(64, &declared(body));
        ["order0", "taylor"].map(|name| testing::memory(kernel(&declarations, name)) / 64)
    };
    assert_eq!(bytes("let mut y = *x; scale(&mut y, x[0]); x[k]"), [0, 0]);
    assert_eq!(bytes("let mut y = *x; for i in 1..N { set(&mut y, i, x[i] * get(x, i - 1)); } get(&y, k)"), [8, 24]);
    let lent = "let mut t = (twice(x), *x); let r = &t.0; for i in 0..N { t.1[i] = r[i]; } t.1[k] + r[k]";
    assert_eq!(bytes(lent)[0], 16, "a reference to one field is no copy, though another changes");
    let rows = "let mut g = [*x; 3]; let last = row(&g, k); g[1][k] = 0.0; g[k][0] * last[k]";
    assert_eq!(bytes(rows)[0], 4 * 8, "a row that a helper gives is copied alone");
    assert_eq!(bytes("twice(x)[k].exp()"), [8, 17], "a linear array has no second derivative");
    assert_eq!(bytes("twice(&RAMP)[k] * x[k]"), [8, 8], "and a constant one has none at all");
    assert_eq!(bytes("smooth(smooth(smooth(smooth(smooth(*x)))))[k]"), [16, 52]);
}

#[test]
fn long_uniform_arrays_are_tables() {
    let program = "struct Layer { bias: f64, weights: [[f64; 3]; N] }
        #[row(taylor(x), uniform(layer))] fn f(x: &V, layer: Layer) -> f64 {
            let mut s = layer.bias; for i in 0..N { s += layer.weights[i][i % 3] * x[i] * x[i]; } s }";
    let declarations = parse(10_000, program);
    let taylor = kernel(&declarations, "taylor");
    let twos = vec![Number::from(2.0); 10_000];
    let weights = [1.0, 2.0, 4.0].map(Number::from).repeat(10_000);
    let bias = [Number::from(0.5)];
    let first = [Number::from(0_usize)];
    let sum = 3333.0 * 7.0 + 1.0;
    assert!(taylor.operations() < 100);
    assert_eq!(evaluate(taylor, &[&twos, &bias, &weights, &first, &twos]), [0.5 + 4.0 * sum, 8.0 * sum, 4.0 * sum]);
    let short = taylor.evaluate(&[&twos[..], &bias, &weights[3..], &first, &twos]).unwrap_err().to_string();
    assert!(short.ends_with("`layer_weights` must have the length that it is declared with, 10000"), "{short}");
}

#[test]
fn a_long_entry_of_a_table_is_loaded_only_where_it_is_used() {
    let program = "#[row(taylor(x))] fn f(x: &V, weights: &[[V; 2]]) -> f64 {
        let mut h = [0.0; 32];
        for j in 0..32 { let row = &weights[j][j % 2]; for i in 0..N { h[j] += row[i] * x[i]; } }
        h[30] * h[31] }";
    let declarations = parse(10_000, program);
    let weights: Vec<Number> = (0..640_000).map(|at| Number::from(f64::from(at / 10_000))).collect();
    let ones = vec![Number::from(1.0); 10_000];
    let got = evaluate(kernel(&declarations, "taylor"), &[&ones, &weights, &[0_usize.into()], &ones]);
    assert_eq!(got, [1.0, 2.0, 1.0].map(|factor| factor * 60e4 * 63e4));
}

#[test]
fn a_zero_from_a_branch_still_absorbs_an_infinite_slope() {
    let body = "let mut y = [0.0; N]; for i in 1..N { y[i] = x[i].max(0.0); }
        let mut s = 0.0; for i in 0..N { s += y[i].sqrt(); } s";
    let declarations = parse(40, &declared(body));
    let x: Vec<Number> = (0..40).map(|i| Number::from(if i % 2 == 0 { -1.0 } else { 4.0 })).collect();
    let k = [Number::from(0_usize)];
    let first = [Number::from(0_usize)];
    let ones = [Number::from(1.0); 40];
    assert_eq!(evaluate(kernel(&declarations, "taylor"), &[&x, &k, &first, &ones]), [40.0, 5.0, -20.0 / 64.0]);
}

#[test]
fn a_slope_that_happens_to_be_zero_keeps_its_curvature() {
    let body = "let mut y = [0.0; N]; for i in 0..N { y[i] = -x[i] * x[i]; } y[k].exp()";
    let declarations = parse(40, &declared(body));
    let first = [Number::from(0_usize)];
    let x = [Number::from(0.0); 40];
    let v = [Number::from(0.25); 40];
    assert_eq!(evaluate(kernel(&declarations, "taylor"), &[&x, &first, &first, &v]), [1.0, 0.0, -0.0625]);
}

#[test]
fn an_index_out_of_range_refuses_the_row() {
    for statement in ["y[k] = x[0];", "s = y[k];", "for i in 0..k + 1 { y[i] = x[0]; }"] {
        let declarations = parse(40, &declared(&body(statement)));
        let outcome = kernel(&declarations, "order0").evaluate(&[&[Number::from(1.0); 40][..], &[40_usize.into()]]);
        assert_eq!(outcome.unwrap_err().to_string(), "the row was refused: index out of range for the array `y`");
    }
}
