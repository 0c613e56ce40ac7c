//! Each order against central differences of the order below, by an array, a table and a slice.

use rowjet_codegen::Number;

use super::{compilations, kernel, numbers, output};

const X: [f64; 6] = [0.31, -0.42, 0.93, 0.24, 0.65, -0.76];
const DIRECTION: [f64; 6] = [0.5, -1.0, 0.25, 2.0, -0.75, 1.5];

const HELPERS: &str = "
    fn root(a: f64) -> f64 {
        let mut r = a.max(1.0);
        for _ in 0..60 { r = 0.5 * (r + a / r); }
        r
    }
    #[derivative(a = 0.5 / ruled(a))] fn ruled(a: f64) -> f64 { root(a) }";

/// Bodies of a function of `x`, which has 6 numbers, and of `n`, which is 5.
const CASES: [&str; 22] = [
    "let mut s = 0.0; for i in 0..x.len() { s += x[i].exp(); } s.ln()",
    "let mut p = 1.0; for i in 0..n { p *= x[i] + x[i + 1].sin(); } p",
    "let mut s = x[0]; for _ in 0..n { s = (s * x[1] + x[2]).tanh() * x[3] + x[4] * s; } s * x[5]",
    // Variables that change places, and one that a loop only passes on.
    "let (mut a, mut b, mut c) = (x[0], x[1], x[2]);
     for _ in 0..n { (a, b, c) = (b, c, a * x[3] + b * x[4].cos()); } a + x[5] * c",
    // Triangular and row-dependent nests.
    "let mut s = 0.0; for i in 0..n { let mut p = x[i]; for j in 0..i { p = (p * x[j]).sin() + x[5]; } s += p * p; } s",
    "let mut s = x[5]; for i in 0..n { for j in i..n { for k in 0..j { s = s * 0.9 + (x[i] * x[j] * s).cos() * x[k]; } } } s",
    "let mut s = 0.0; for i in 0..n { if x[i] > 0.0 { for j in 0..n - i { s = (s + x[j] * x[i]).sin(); } } } s",
    // Early exits, from one loop and from two.
    "let mut s = x[0]; for i in 0..200 { s = s * (1.1 + x[1] * x[1]) + x[i % 6] * x[2]; if s > 9.0 { return s * x[3]; } } s",
    "let mut s = 0.1_f64; for i in 0..n { for j in 0..n { s += x[i] * x[j] * s.cos() + 0.2; if s > 2.0 { return s.ln(); } } } s",
    // A side that is not taken gives NaN.
    "let mut s = 0.0; for i in 0..x.len() { s = if x[i] > 0.0 { s * x[0] + x[i].sqrt() } else { s - (-x[i]).ln() }; } s",
    // Loops that few numbers enter, and rules.
    "let mut s = 0.0; for i in 0..n { s += x[i] * root(1.0 + x[i + 1] * s * s + x[0]); } s",
    "let mut s = 1.0; for i in 0..n { s = ruled(s + x[i] * x[i]) * x[5].exp(); } s",
    // Arrays that are changed in place.
    "let mut u = [0.0; 6]; for i in 0..6 { u[i] = x[i]; }
     for _ in 0..n { for i in 1..6 { u[i] = u[i].sin() + 0.5 * u[i - 1] * u[i]; } } u[5]",
    "let mut u = [1.0; 6]; for t in 0..n { let v = u; for i in 1..5 { u[i] += x[i] * v[i - 1] * v[i + 1] - x[t]; } } u[2] * u[3]",
    "let mut l = [[0.0; 5]; 5]; let mut d = 0.0;
     for j in 0..n { for i in j..n {
         let mut t = x[(i + j) % 6] * 0.3 + if i == j { 2.0 } else { 0.0 };
         for k in 0..j { t -= l[i][k] * l[j][k]; }
         l[i][j] = if i == j { t.sqrt() } else { t / l[j][j] };
     } d += l[j][j].ln(); } d",
    "let mut u = [0.0; 6]; for i in 0..6 { u[i] = x[i]; }
     for i in 0..n { let first = u[0]; for j in 0..n { for k in 0..n { u[j] += 0.1 * first * u[k] * u[i]; } } } u[1] + u[5]",
    "let mut y = [0.0; 6]; for i in 0..6 { y[i] = x[i];
         for j in (0..i).rev() { if y[j] > y[j + 1] { (y[j], y[j + 1]) = (y[j + 1], y[j]); } } }
     y[0] * y[1].exp() + y[4] * y[5] * y[5]",
    // Entries that the row chooses, some of them twice, and one that does not exist.
    "let mut s = 0.0; for i in 0..9 { s += x[(i * n + 1) % 6] * x[(i * i + n) % 6]; } softplus(s)",
    "let mut s = 1.0; for i in 0..n + 3 { s *= 1.0 + if i < x.len() { x[i] } else { 0.0 }; } s",
    // Each number is reached once, or not at all.
    "let mut s = 0.0; for k in 0..2 { let mut t = 0.0; for j in 0..x.len() / 3 { t += x[k * (x.len() / 3) + j]; } s += t.exp(); } s",
    "let mut u = x.to_vec(); for _ in 0..n { let v = u.clone(); for i in 1..u.len() { u[i] = v[i - 1] * v[i].cos(); } } u[5] + u[3]",
    "let mut s = 0.0; for i in 1..n { let mut v = vec![x[0]; 40 * i];
         for j in 1..v.len() { v[j] = (v[j - 1] + x[j % 6]).sin(); } s += v[v.len() - 1] * v[i]; } s",
];

/// The derivative of `f` by each number of `x` in turn.
fn differences(f: impl Fn(&[f64]) -> Vec<f64>) -> Vec<Vec<f64>> {
    const STEP: f64 = 1e-5;
    let by = |variable: usize| {
        let [low, high] = [-STEP, STEP].map(|step| {
            let mut moved = X;
            moved[variable] += step;
            f(&moved)
        });
        low.iter().zip(high).map(|(low, high)| (high - low) / (2.0 * STEP)).collect()
    };
    (0..X.len()).map(by).collect()
}

#[track_caller]
fn assert_close(got: &[f64], wanted: &[f64], context: &str) {
    let scale = wanted.iter().fold(1e-3_f64, |largest, it| largest.max(it.abs()));
    let is_close = got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= 2e-6 * scale);
    assert!(is_close, "{context}\n   got {got:?}\nwanted {wanted:?}");
}

fn arguments(x: &[f64], more: &[&[f64]]) -> Vec<Vec<Number>> {
    [numbers(x), vec![5_usize.into()]].into_iter().chain(more.iter().map(|values| numbers(values))).collect()
}

fn agrees_with_differences(options: &str, ty: &str, order: usize, cases: &[&str]) {
    const BLOCKS: [&str; 4] = ["value", "gradient", "hessian", "third"];
    for body in cases {
        let source = format!(
            "#[row(wrt(x), order = {order}, contract(jacobian, hessian), {options})]
            fn f(x: {ty}, n: usize) -> f64 {{ {body} }} {HELPERS}"
        );
        for (choices, declarations) in compilations(&source) {
            let context = format!("{choices:?} {options} {ty}: {body}");
            let block = |order, rank: usize, x: &[f64]| {
                output(kernel(&declarations, &format!("order{order}")), &arguments(x, &[]), BLOCKS[rank])
            };
            for rank in 1..=order {
                let wanted = differences(|x| block(rank - 1, rank - 1, x)).concat();
                (rank..=order).for_each(|order| assert_close(&block(order, rank, &X), &wanted, &context));
                assert_eq!(block(rank, 0, &X), block(0, 0, &X), "{context}");
            }

            let product = output(kernel(&declarations, "vector_jacobian"), &arguments(&X, &[&[-3.0]]), "product");
            assert_close(&product, &block(1, 1, &X).iter().map(|slope| -3.0 * slope).collect::<Vec<_>>(), &context);

            let product = output(kernel(&declarations, "hessian_vector"), &arguments(&X, &[&DIRECTION]), "product");
            let times_direction = |row: &[f64]| row.iter().zip(DIRECTION).map(|(a, b)| a * b).sum();
            assert_close(&product, &block(2, 2, &X).chunks(6).map(times_direction).collect::<Vec<_>>(), &context);
        }
    }
}

#[test]
fn by_an_array() {
    agrees_with_differences("", "[f64; 6]", 2, &CASES);
}

#[test]
fn by_a_table() {
    agrees_with_differences("", "&[f64]", 2, &CASES);
}

#[test]
fn by_a_slice() {
    agrees_with_differences("slices(x)", "&[f64]", 2, &CASES);
}

#[test]
fn third_derivatives() {
    let cases = [1, 4, 7, 11, 12, 14, 17].map(|case| CASES[case]);
    agrees_with_differences("", "[f64; 6]", 3, &cases);
    agrees_with_differences("", "&[f64]", 3, &cases);
}

#[test]
fn several_outputs() {
    for ty in ["[f64; 6]", "&[f64]"] {
        let source = format!(
            "#[row(wrt(x), contract(jacobian))] fn f(x: {ty}, n: usize) -> [f64; 3] {{ [a(&x, n), b(&x, n), x[2]] }}
            fn a(x: &[f64], n: usize) -> f64 {{ {} }}
            fn b(x: &[f64], n: usize) -> f64 {{ {} }}",
            CASES[4], CASES[15],
        );
        for (choices, declarations) in compilations(&source) {
            let context = format!("{choices:?} {ty}");
            let columns = differences(|x| output(kernel(&declarations, "order0"), &arguments(x, &[]), "value"));
            let wanted: Vec<f64> = (0..3).flat_map(|row| columns.iter().map(move |column| column[row])).collect();
            assert_close(&output(kernel(&declarations, "order1"), &arguments(&X, &[]), "jacobian"), &wanted, &context);

            let cotangent = [2.0, -1.0, 0.5];
            let wanted: Vec<f64> =
                columns.iter().map(|it| it.iter().zip(cotangent).map(|(a, b)| a * b).sum()).collect();
            let product = output(kernel(&declarations, "vector_jacobian"), &arguments(&X, &[&cotangent]), "product");
            assert_close(&product, &wanted, &context);
        }
    }
}
