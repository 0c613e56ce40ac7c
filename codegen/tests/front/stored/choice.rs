//! Which kernels keep their arrays in memory.

use rowjet_codegen::testing::{self, Storage};
use rowjet_codegen::{Declarations, Number, Target};

use super::{evaluate, kernel, wave};
use crate::accepted;

fn is_in_memory(declarations: &Declarations, name: &str) -> bool {
    testing::memory(kernel(declarations, name)) > 0
}

/// The CUDA of the first program's kernels, with their loops kept, is no longer than this beyond an empty program's.
#[track_caller]
fn assert_short(declarations: &Declarations, lines: usize) {
    let count = |declarations: &Declarations| declarations.emit(Target::Cuda).lines().count();
    let empty = count(&accepted("#[row(slices(x))] fn f(x: &[f64]) -> f64 { x[0].ln() }"));
    assert!(count(declarations) <= empty + lines, "{} lines", count(declarations) - empty);
    assert!(declarations.programs()[0].kernels().iter().all(|kernel| testing::memory(kernel) > 0));
}

fn cholesky(n: usize, options: &str) -> String {
    format!(
        "#[row({options})] fn log_determinant(a: [[f64; {n}]; {n}]) -> f64 {{
            let mut l = [[0.0; {n}]; {n}];
            let mut sum = 0.0;
            for j in 0..{n} {{
                for i in j..{n} {{
                    let mut s = a[i][j];
                    for k in 0..j {{ s -= l[i][k] * l[j][k]; }}
                    l[i][j] = if i == j {{ s.sqrt() }} else {{ s / l[j][j] }};
                }}
                sum += 2.0 * l[j][j].ln();
            }}
            sum
        }}"
    )
}

const SOLVE: &str = "
    const N: usize = 500;
    fn solve(diagonal: &[f64; N], mut x: [f64; N]) -> [f64; N] {
        let mut pivot = *diagonal;
        for i in 1..N { pivot[i] -= 1.0 / pivot[i - 1]; x[i] += x[i - 1] / pivot[i - 1]; }
        x[N - 1] /= pivot[N - 1];
        for i in (0..N - 1).rev() { x[i] = (x[i] + x[i + 1]) / pivot[i]; }
        x
    }";

fn diffusion(n: usize) -> String {
    format!(
        "#[row(wrt(rate, growth))] fn f(start: [f64; {n}], rate: f64, growth: f64, steps: u32) -> [f64; {n}] {{
            let mut u = start;
            for _ in 0..steps {{
                let v = u;
                for i in 1..{n} - 1 {{ u[i] += rate * (v[i - 1] - 2.0 * v[i] + v[i + 1]) + growth * v[i]; }}
            }}
            u
        }}"
    )
}

#[test]
fn a_cholesky_value_keeps_its_loops() {
    let declarations = accepted(&cholesky(60, ""));
    assert_short(&declarations, 100);
    // I + 11ᵀ has determinant 61.
    let a: Vec<Number> = (0..3600).map(|at| Number::from(if at % 61 == 0 { 2.0 } else { 1.0 })).collect();
    assert!((evaluate(kernel(&declarations, "order0"), &[&a])[0] - 61f64.ln()).abs() < 1e-13);
}

#[test]
fn a_gradient_by_a_whole_matrix_keeps_its_loops_and_the_columns_that_unrolling_gives() {
    let source = cholesky(30, "wrt(a)");
    let unrolled = testing::parse_with(&source, Storage::Unrolled).unwrap();
    let declarations = accepted(&source);
    assert_short(&declarations, 500);
    let [got, wanted] = [&declarations, &unrolled].map(|it| kernel(it, "order1"));
    assert_eq!(got.outputs()[1].entries(), wanted.outputs()[1].entries());

    // The inverse of I + 11ᵀ is I − 11ᵀ/31, and a number below the diagonal stands for two.
    let a: Vec<Number> = (0..900).map(|at| Number::from(if at % 31 == 0 { 2.0 } else { 1.0 })).collect();
    for (entry, slope) in got.outputs()[1].entries().unwrap().iter().zip(&evaluate(got, &[&a])[1..]) {
        let exact = if entry.variables()[0] % 31 == 0 { 30.0 / 31.0 } else { -2.0 / 31.0 };
        assert!((slope - exact).abs() < 1e-14, "{entry:?}");
    }
}

#[test]
fn a_tridiagonal_solve_keeps_its_loops() {
    let declarations =
        accepted(&format!("{SOLVE} #[row] fn f(d: [f64; N], b: [f64; N]) -> [f64; N] {{ solve(&d, b) }}"));
    assert_short(&declarations, 100);
    // The second difference of i·(501 − i) is −2.
    let x = evaluate(kernel(&declarations, "order0"), &[&[Number::from(2.0); 500], &[Number::from(2.0); 500]]);
    assert!((1..=500).zip(x).all(|(i, x)| (x / f64::from(i * (501 - i)) - 1.0).abs() < 1e-11));
}

#[test]
fn work_that_unrolling_hoists_or_drops_keeps_a_program_unrolled() {
    for program in [
        "#[row(uniform(d, b))] fn f(d: [f64; N], b: [f64; N], x: f64) -> f64 { solve(&d, b)[0] * x }",
        "#[row] fn f(x: f64) -> f64 { solve(&[2.0; N], [1.0; N])[0] * x }",
        "#[row] fn f(x: [f64; N]) -> f64 { let mut y = x; for i in 1..N { y[i] *= y[i - 1]; } y[3] }",
    ] {
        assert!(!is_in_memory(&accepted(&format!("{SOLVE} {program}")), "order0"), "{program}");
    }
}

#[test]
fn a_histogram_and_a_sort_of_a_slice_keep_their_loops() {
    let histogram = "#[row(slices(x))] fn f(x: &[f64]) -> [u32; 64] {
        let mut counts = [0; 64];
        for i in 0..x.len() { counts[(x[i] * 64.0) as usize] += 1; }
        counts }";
    let sort = "#[row(slices(x))] fn f(x: &[f64]) -> [f64; 64] {
        let mut y = [0.0; 64];
        for i in 0..x.len() {
            y[i] = x[i];
            for j in (0..i).rev() { if y[j] > y[j + 1] { (y[j], y[j + 1]) = (y[j + 1], y[j]); } }
        }
        y }";
    let shuffled: Vec<Number> = (0..64).map(|i| Number::from(f64::from(i * 27 % 64) / 64.0)).collect();
    let sorted: Vec<f64> = (0..64).map(|i| f64::from(i) / 64.0).collect();
    for (source, wanted) in [(histogram, vec![1.0; 64]), (sort, sorted)] {
        let declarations = accepted(source);
        assert_short(&declarations, 100);
        assert_eq!(evaluate(kernel(&declarations, "order0"), &[&shuffled]), wanted);
    }
}

#[test]
fn a_diffusion_keeps_its_loops_and_the_shape_of_its_derivatives() {
    let source = diffusion(1000);
    let declarations = accepted(&source);
    assert_short(&declarations, 400);
    let unrolled = testing::parse_with(&source, Storage::Unrolled).unwrap();
    let [got, wanted] = [&declarations, &unrolled].map(|it| kernel(it, "order1"));
    // The two ends never change, which only unrolling can see.
    assert_eq!(wanted.outputs()[1].field().dims(), [2 * 998]);
    assert_eq!(got.outputs()[1].entries(), wanted.outputs()[1].entries());
    let arguments: [&[Number]; 4] = [&wave(1000, 0.13), &[0.2.into()], &[0.01.into()], &[3_u32.into()]];
    let [got, wanted] = [got, wanted].map(|kernel| evaluate(kernel, &arguments));
    assert_eq!(got[..1000], wanted[..1000]);
    assert!(got.iter().zip(&wanted).all(|(got, wanted)| (got - wanted).abs() < 1e-14));
    assert!(declarations.programs()[0].has_ptx());
}

#[test]
fn a_program_too_large_to_unroll_is_kept_in_memory() {
    assert_short(&accepted(&diffusion(30_000)), 400);
}

#[test]
fn kernels_that_store_their_arrays_differently_refuse_alike() {
    let source = "#[row(wrt(m), uniform(m))] fn f(m: [[f64; 16]; 16], x: [f64; 16], k: usize) -> f64 {
        assert!(x[0] > 0.0, \"not positive\");
        let mut s = x[k];
        for i in 0..16 {
            let mut distance = 0.0;
            for j in 0..16 { distance += (x[j] - m[i][j]) * (x[j] - m[i][j]); }
            s += distance.sqrt();
        }
        assert!(s < 1e3, \"too large\");
        s }";
    let declarations = accepted(source);
    assert!(!is_in_memory(&declarations, "order0") && is_in_memory(&declarations, "order1"));
    for (x, k, message) in [(-1.0, 0, "not positive"), (1.0, 16, "for the array `x`"), (99.0, 0_usize, "too large")] {
        for name in ["order0", "order1"] {
            let arguments: [&[Number]; 3] = [&wave(256, 0.3), &[Number::from(x); 16], &[k.into()]];
            let error = kernel(&declarations, name).evaluate(&arguments).unwrap_err();
            assert!(error.to_string().ends_with(message), "{name}: {error}");
        }
    }
}

#[test]
fn a_sorting_network_that_fits_in_registers_stays_unrolled() {
    let sort = "#[row] fn sort(mut x: [f64; 64]) -> [f64; 64] {
        for i in 0..64 {
            for j in 0..63 - i {
                if x[j] > x[j + 1] { let larger = x[j]; x[j] = x[j + 1]; x[j + 1] = larger; }
            }
        }
        x
    }";
    assert!(!is_in_memory(&accepted(sort), "order0"));
}

#[test]
fn a_quotient_is_flat_once_its_denominator_has_overflowed_in_memory() {
    let source = "#[row(wrt(x), order = 2)] fn f(x: f64, t: [f64; 200]) -> f64 {
        let mut e = [0.0; 200];
        for i in 0..200 { e[i] = (x * t[i]).exp(); }
        let mut sum = 0.0;
        for i in 0..200 { sum += 1.0 / (1.0 + e[i]); }
        sum
    }";
    let declarations = testing::parse_with(source, Storage::Long).unwrap();
    assert!(is_in_memory(&declarations, "order2"));
    let mut t = [0.5; 200];
    t[7] = 800.0;
    let arguments = [vec![Number::from(1.0)], t.map(Number::from).to_vec()];
    let outputs = kernel(&declarations, "order2").evaluate(&arguments).unwrap();
    // Each other term is the logistic function p of −x/2.
    let p = 1.0 / (1.0 + 0.5_f64.exp());
    let term = [p, -0.5 * p * (1.0 - p), 0.25 * p * (1.0 - p) * (1.0 - 2.0 * p)];
    for (output, term) in outputs.iter().zip(term) {
        assert!((output[0].to_f64() / (199.0 * term) - 1.0).abs() < 1e-12, "{output:?}");
    }
}
