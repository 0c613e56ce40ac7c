//! A long array in a program with `taylor` is kept in memory, and means what it means unrolled.

use rowjet_codegen::{Declarations, Kernel, Number, testing};

const HELPERS: &str = "
    type V = [f64; N];
    struct State { u: V, time: f64, v: V }
    struct Particle { at: [f64; 2], alive: bool, hits: u32, mass: f32 }
    const RAMP: V = { let mut ramp = [0.5; N]; for i in 0..3 { ramp[i] = i as f64; } ramp };
    fn fill(y: &mut V, x: &V) { for i in 0..N { y[i] = x[i] * x[i]; } }
    fn scale(y: &mut [f64], by: f64) { for i in 0..y.len() { y[i] *= by; } }
    fn get(y: &[f64], i: usize) -> f64 { y[i] }
    fn set(y: &mut V, i: usize, value: f64) { y[i] = value; }
    fn fill_until(y: &mut V, x: &V) { for i in 0..N { if x[i] > 0.9 { return; } y[i] = x[i]; } }
    fn until(x: &V, end: f64) -> V { let mut y = [0.1; N]; for i in 0..N { if x[i] > end { return y; } y[i] = x[i]; } *x }
    fn level(x: &V) -> V { for i in 0..N { if x[i] > 0.9 { return [x[i]; N]; } } RAMP }
    fn smooth(mut y: V) -> V { for i in 1..N { y[i] = 0.5 * (y[i] + y[i - 1] * y[i]); } y }
    fn advance(s: &State) -> State { State { u: smooth(s.v), time: s.time + s.u[3], v: s.u } }
    fn first_high(g: &[V; 3]) -> V { for r in 0..20 { if g[r % 3][r] > 0.9 { return g[r % 3]; } } g[0] }
    fn row(g: &[V; 3], r: usize) -> V { g[r % 3] }
    fn twice(x: &V) -> V { let mut y = *x; scale(&mut y, 2.0); y }
    #[derivative(p = [3.0, p[1]])] fn odd(p: [f64; 2]) -> f64 { p[0] + p[1] }
    #[derivative(y = twice(y), c = 5.0 * c)] fn norm(y: &V, c: f64, k: usize) -> f64 { y[k] + c }
    #[derivative(a = spread(a * a))] fn spread(a: f64) -> V { let mut y = RAMP; scale(&mut y, a); y }
    #[derivative(a = get(&twice(&[a; N]), 3))] fn slow(a: f64) -> f64 { a }";

/// Statements that make `y` and `s` from `x`. Both `y` and `z` start as constants.
const CASES: &[&str] = &[
    // Any index, in any order.
    "for i in (3..N - 20).rev() { y[i] = x[i - 3] * x[i + 20]; }",
    "for i in 0..=k { y[i] = x[i] * x[i]; } y[0] = x[7]; y[N - 1] += y[2];",
    "for i in 0..N { s += x[i] * x[i]; y[i] = s; }",
    "for i in 1..N { y[i] = 0.5 * y[i - 1] + x[i] * x[i]; }",
    "for i in 0..N / 2 { y[2 * i] = x[i] * x[i]; y[2 * i + 1] = y[i] * x[i]; }",
    "for i in 1..N { y[i - 1] += x[i] * x[i]; y[i] += x[i]; y[5] *= x[i]; }",
    "for i in 0..N { y[(x[i] * 9.0 + 10.0) as usize] += x[i] * x[i]; }",
    "for i in 1..N { for j in 0..i - 1 { y[i] += x[i] * x[j]; } }",
    "for i in -4..30 { if i >= 0 { y[i as usize] = x[i as usize] * x[3] * (i as f64); } }",
    "y = *x; for i in 0..N + 9 { if i >= 20 { y[i - 20] *= x[i - 20]; } }",
    "y = *x; for i in 0..N / 2 { (y[i], y[N - 1 - i]) = (y[N - 1 - i] * y[i], y[i]); }",
    "y = *x; for i in 1..N { for j in 0..N - i { if y[j] > y[j + 1] { (y[j], y[j + 1]) = (y[j + 1], y[j]); } } }",
    "y = *x; for _ in 0..20 { for i in 0..N { y[i] = 0.5 * y[i] * x[i] + 0.3 * y[0]; } }",
    // Branches and early returns.
    "for i in 0..N { if x[i] > 0.0 { y[i] = x[i] * x[i]; } else { y[N - 1 - i] = y[i] + x[i]; } }",
    "if k > 2 { fill(&mut y, x); } if k > 99 { fill(&mut z, x); y = z; }",
    "let w; if k > 99 { w = smooth(*x); } else { w = twice(x); } y = smooth(w);",
    "fill(&mut z, x); y = if k > 2 { z } else { *x }; let r = if k > 99 { &z } else { &RAMP }; s = r[k - 29];",
    "let w = if k > 2 { *x } else { [x[0]; N] }; for i in 0..N { y[i] = w[i] * w[i]; }",
    "fill_until(&mut y, x);",
    "y = smooth(until(x, 0.9)); z = until(x, 2.0); s = z[k] * z[k];",
    "y = level(x);",
    "for i in 0..N { y[i] = x[i]; if y[i] > 0.9 { return y[i - 1] * y[i] * y[i + 1]; } }",
    // Copies, and references that are none.
    "fill(&mut y, x); let old = y; for i in 1..N { y[i] = old[i - 1] * old[i]; }",
    "for i in 0..N { let old = y; y[i] = x[i] * x[i]; s += old[i] * x[i] + old[i / 2]; }",
    "for i in 0..N { z[i] = x[i] * x[i]; y = z; }",
    "let old = y; for _ in 0..20 { for i in 0..N { s += old[i] * x[i]; } y[k] *= x[k]; }",
    "y = *x; for _ in 0..21 { for i in 1..N { z[i] = 0.5 * y[i - 1] * y[i] + 0.2; } (y, z) = (z, y); }",
    "y = *x; for _ in 0..20 { y = smooth(y); }",
    "y = smooth(smooth(smooth(smooth(smooth(smooth(*x))))));",
    "for i in 1..N { let before = get(&y, i - 1); set(&mut y, i, before * x[i] + x[0]); }",
    "fill(&mut y, x); let mut r: &[f64] = &y; if k > 2 { r = x; } s = r[k] * r[3];",
    // Arrays inside other types, and other types inside them.
    "let mut t = State { u: *x, time: 0.0, v: RAMP }; for _ in 0..19 { t = advance(&t); } (y, s) = (t.v, t.time);",
    "let mut t = (*x, 2.0, y); for i in 1..N { t.2[i] = t.0[i] * t.2[i - 1]; t.1 *= t.0[i]; } (_, s, y) = t;",
    "let mut g = [*x, y, RAMP]; g = [g[2], g[0], g[1]]; scale(&mut g[k % 3], x[2]); g[2] = g[k % 2]; y = g[2];",
    "let mut g = [*x; 3]; scale(&mut g[1], x[9]); let [_, row, _] = g; y = first_high(&g); g[1][4] = 0.0; s = row[4];",
    "let mut g = [*x; 3]; for r in 1..20 { let last = row(&g, r - 1); for i in 1..N { g[r % 3][i] = last[i - 1] * x[i]; } } y = g[1];",
    "let mut g = [*x; 3]; let old = g; for r in 0..20 { let was = old[r % 3]; g[r % 3][r] = 0.0; s += was[r] * was[1]; } y = g[1];",
    "let mut none = [[0.0; N]; 0]; none = []; fill(&mut y, x); s = none.len() as f64;",
    "let mut g = [y, z]; for i in 1..N { g[i % 2][i] = g[(i + 1) % 2][i - 1] * x[i]; } y = g[k % 2];",
    "fill(&mut z, x); let rows = [*x, z, RAMP]; for i in 0..N { y[i] = rows[i % 3][i] * rows[k % 3][i]; }",
    "let mut g = [[0.5; 5]; N]; for i in 1..N { for j in 0..5 { g[i][j] = g[i - 1][4 - j] * x[i]; } y[i] = g[i][k % 5]; }",
    "let mut p = [Particle { at: [0.0; 2], alive: false, hits: 1, mass: 2.0 }; N];
     for i in 0..N { p[i].at = [x[i], x[i] * x[i]]; p[i].alive = x[i] > 0.5; p[i / 2].hits += 1; p[i].mass *= i as f32; }
     for i in 0..N { let q = p[i]; if q.alive { y[i] = odd(q.at) * (q.hits as f64) + q.mass as f64; } }",
    "let mut order = [0_usize; N]; for i in 0..N { order[i] = i * 7 % N; } for i in 0..N { y[order[i]] = x[i] * x[i]; }",
    // Rules, none of which is its function's true derivative.
    "fill(&mut z, x); s = norm(&z, x[1], k) * norm(x, 2.0, 3);",
    "y = spread(x[1] * x[2]);",
    "for i in 0..N { y[i] = slow(x[i]) + slow(x[i]); }",
];

fn body(statements: &str) -> String {
    let start = "let (mut y, mut z, mut s) = ([0.25; N], [0.75; N], 0.0);";
    format!("{start} {statements} for i in 0..N {{ s += y[i] * y[i] * (i as f64); }} s")
}

fn parse(n: usize, programs: &str) -> Declarations {
    Declarations::parse([("a.rs", format!("const N: usize = {n}; {HELPERS} {programs}"))])
        .unwrap_or_else(|error| panic!("{programs}\n{error}"))
}

fn declared(body: &str) -> String {
    format!("#[row(taylor(x), uniform(k))] fn f(x: &V, k: usize) -> f64 {{ {body} }}")
}

fn kernel<'d>(declarations: &'d Declarations, name: &str) -> &'d Kernel {
    declarations.programs()[0].kernels().iter().find(|kernel| kernel.name() == name).unwrap()
}

fn evaluate(kernel: &Kernel, arguments: &[&[Number]]) -> Vec<f64> {
    kernel.evaluate(arguments).unwrap().concat().into_iter().map(Number::to_f64).collect()
}

fn agrees_with_unrolled(n: usize, statements: &str) {
    let numbers = |step: f64| (0..n).map(|i| Number::from((step * i as f64 + 0.3).sin())).collect::<Vec<_>>();
    let (x, v, k) = (numbers(0.13), numbers(1.3), [Number::from(31_usize)]);
    // Without `taylor` nothing is stored, and x + t·v is an array like any other.
    let along = "#[row(wrt(t), order = 2)] fn along(x: V, k: usize, v: V, t: f64) -> f64 {
        let mut moved = x; for i in 0..N { moved[i] += t * v[i]; } f(&moved, k) }";
    let declarations = parse(n, &(declared(&body(statements)) + along));
    let got = evaluate(kernel(&declarations, "taylor"), &[&x, &k, &[0_usize.into()], &v]);
    let want = evaluate(declarations.programs()[1].highest_order(), &[&x, &k, &v, &[0.0.into()]]);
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
        let (few, many) = (operations(9000), operations(10_000));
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
    let (twos, weights) = (vec![Number::from(2.0); 10_000], [1.0, 2.0, 4.0].map(Number::from).repeat(10_000));
    let (bias, first, sum) = ([Number::from(0.5)], [Number::from(0_usize)], 3333.0 * 7.0 + 1.0);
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
    let (k, first, ones) = ([Number::from(0_usize)], [Number::from(0_usize)], [Number::from(1.0); 40]);
    assert_eq!(evaluate(kernel(&declarations, "taylor"), &[&x, &k, &first, &ones]), [40.0, 5.0, -20.0 / 64.0]);
}

#[test]
fn a_slope_that_happens_to_be_zero_keeps_its_curvature() {
    let body = "let mut y = [0.0; N]; for i in 0..N { y[i] = -x[i] * x[i]; } y[k].exp()";
    let (declarations, first) = (parse(40, &declared(body)), [Number::from(0_usize)]);
    let (x, v) = ([Number::from(0.0); 40], [Number::from(0.25); 40]);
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
