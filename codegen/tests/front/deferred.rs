//! A long array in a program with `taylor` means what it means unrolled, whether or not it can be deferred.

use rowjet_codegen::{Declarations, Kernel, Number};

const N: usize = 130;

const HELPERS: &str = "
    const N: usize = 130;
    fn fill(y: &mut [f64; N], x: &[f64; N]) { for i in 0..N { y[i] = x[i] * x[i]; } }
    fn set(y: &mut [f64; N], i: usize, value: f64) { y[i] = value; }
    fn fill_until(y: &mut [f64; N], x: &[f64; N]) { for i in 0..N { if x[i] > 0.9 { return; } y[i] = x[i]; } }
    #[derivative(p = [3.0, p[1]])] fn odd(p: [f64; 2]) -> f64 { p[0] + p[1] }";

/// Statements that fill `y` from `x`, and whether their loops are kept.
const CASES: [(&str, bool); 28] = [
    ("for i in 0..N { y[i] = x[i] * x[N - 1 - i]; }", true),
    ("for i in (3..N - 20).rev() { y[i] = x[i - 3] * x[i + 20]; }", true),
    ("for i in 0..=k { y[i] = x[i] * x[i]; }", true),
    ("y = *x; for i in 0..N { if x[i] > 0.0 { y[i] *= x[i]; } }", true),
    ("fill(&mut y, x); y[0] = x[7]; y[N - 1] += y[2];", true),
    ("for i in 0..N { set(&mut y, i, x[i] * x[0]); }", true),
    ("for i in 1..N { for j in 0..i - 1 { y[i] += x[i] * x[j]; } }", true),
    (
        "let mut z = y; for i in 0..N { z[i] = x[i] * x[i]; y[i] = z[i] + x[i]; } for i in 1..N { y[i] -= z[i - 1]; }",
        true,
    ),
    (
        "let mut p = [[0.0; 2]; N]; for i in 0..N { p[i] = [x[i], x[i] * x[i]]; } for i in 0..N { y[i] = odd(p[i]); }",
        true,
    ),
    ("if k > 2 { let mut z = y; fill(&mut z, x); s = z[k]; }", true),
    ("for i in 0..N { s += x[i] * x[i]; y[i] = s; }", false),
    ("for i in 1..N { y[i] = 0.5 * y[i - 1] + x[i] * x[i]; }", false),
    ("for i in 0..N { y[5] += x[i] * x[i]; } s = y[5]; y = [0.0; N];", true),
    ("for i in 0..N { y[5] = x[i]; y[i] = x[i] * x[i]; }", false),
    ("for i in 0..N { y[N - 1 - i] = x[i] * x[i]; }", true),
    ("for i in 1..N { y[i - 1] = x[i] * x[i - 1]; }", true),
    (
        "let mut g = [[0.0; 40]; 40]; for i in 0..40 { for j in 0..40 { g[i][j] = x[i] * x[j + 1]; } } for i in 0..40 { s += g[i][7] * g[39 - i][k - 1]; }",
        true,
    ),
    ("y = *x; for i in (0..k).rev() { y[i + 3] *= x[i]; }", true),
    ("y = *x; for i in 0..N + 9 { if i >= 20 { y[i - 20] *= x[i - 20]; } }", true),
    ("for i in -4..100 { if i >= 0 { y[i as usize] = x[i as usize] * x[3] * (i as f64); } }", true),
    ("y = *x; for i in 0..120u8 { y[i as usize + 5] *= x[i as usize]; }", true),
    ("let mut z = y; for i in 1..N { z[i - 1] = x[i] * x[i]; y[N - i] = z[i - 1] * x[i]; } s = z[k];", true),
    ("for i in 1..N { y[i - 1] += x[i] * x[i]; y[i] += x[i]; }", false),
    ("for i in 0..N - 1 { y[i + 1] = 0.5 * y[i] + x[i] * x[i]; }", false),
    ("let mut z = y; for i in 0..N { z[i] = x[i] * x[i]; y = z; }", false),
    ("if k > 2 { fill(&mut y, x); }", false),
    ("fill_until(&mut y, x);", false),
    ("y = *x; for _ in 0..2 { for i in 0..N { y[i] = y[i] * x[i] + y[0]; } }", false),
];

#[test]
fn deferred_arrays_agree_with_unrolled_ones() {
    let numbers = |step: f64| (0..N).map(|i| Number::from((step * i as f64 + 0.3).sin())).collect::<Vec<_>>();
    let (x, v, k) = (numbers(0.07), numbers(1.3), vec![Number::from(40_usize)]);
    for (statements, kept) in CASES {
        let body = format!(
            "let (mut y, mut s) = ([0.0; N], 0.0); {statements} for i in 0..N {{ s += y[i] * y[i] * (i as f64); }} s"
        );
        // Without `taylor` nothing is deferred, and x + t·v is an array like any other.
        let source = format!(
            "{HELPERS} #[row(taylor(x), uniform(k))] fn f(x: &[f64; N], k: usize) -> f64 {{ {body} }}
             #[row(wrt(t), order = 2)] fn along(x: [f64; N], k: usize, v: [f64; N], t: f64) -> f64 {{
                 let mut moved = x; for i in 0..N {{ moved[i] += t * v[i]; }} f(&moved, k) }}"
        );
        let declarations = Declarations::parse([("a.rs", source)]).unwrap_or_else(|error| panic!("{error}"));
        let evaluate = |kernel: &Kernel, last: [&[Number]; 2]| -> Vec<f64> {
            let outputs = kernel.evaluate(&[&x[..], &k, last[0], last[1]]).unwrap();
            outputs.concat().into_iter().map(Number::to_f64).collect()
        };
        let taylor = declarations.programs()[0].kernels().iter().find(|kernel| kernel.name() == "taylor").unwrap();
        let got = evaluate(taylor, [&[0_usize.into()], &v]);
        let want = evaluate(declarations.programs()[1].highest_order(), [&v, &[0.0.into()]]);
        // A slope is a sum of terms of either sign, about as large as the value.
        let close = |got: f64, exact: f64| (got - exact).abs() <= 1e-13 * (exact.abs() + want[0]);
        assert!(
            got[0] == want[0] && close(got[1], want[1]) && close(2.0 * got[2], want[2]),
            "{statements}: {got:?} {want:?}"
        );
        assert_eq!(taylor.operations() < 5 * N, kept, "{statements}: {} operations", taylor.operations());
    }
}
