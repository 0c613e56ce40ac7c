//! Checks of indices that are proved needless, or are made once before a loop.

use rowjet_codegen::{Declarations, EvaluationError, Number, testing};

use crate::accepted;

fn program(body: &str) -> Declarations {
    accepted(&format!("#[row] fn f(a: &[f64], b: &[f64], n: usize, k: usize) -> f64 {{ let mut s = 0.0; {body} s }}"))
}

fn checks_an_index(body: &str) -> bool {
    let declarations = program(body);
    testing::messages(declarations.programs()[0].highest_order()).iter().any(|message| message.contains("index"))
}

#[test]
fn a_check_that_cannot_fail_is_left_out() {
    for body in [
        "for i in 1..a.len() { s += a[i - 1]; }",
        "for i in 0..a.len() { for j in 0..=i { for k in 0..j { s += a[k + 1] * a[j]; } } }",
        "for i in 0..a.len().min(b.len()) { s += a[i] * b[i]; }",
        "let mut v = vec![1.0; n]; for i in (2..n).rev() { v[i - 2] += v[i]; s += v[i]; }",
        "let mut v = vec![1.0; a.len() + 1]; for i in 0..a.len() { v[i + 1] = v[i] * a[i]; s += v[i]; }",
        "let n = n as u32; let mut v = vec![1.0; n as usize]; for i in 0..n { v[i as usize] += s; s += v[i as usize]; }",
        "let mut u = a.to_vec(); let mut v = a.to_vec();
        for _ in 0..k { for i in 1..a.len() { v[i] = u[i - 1]; s += v[i]; } (u, v) = (v, u); }",
        "assert!(n <= a.len()); for i in 1..n { s += a[i - 1]; }",
    ] {
        assert!(!checks_an_index(body), "{body}");
    }
    for body in [
        "for i in 0..a.len() { s += a[i - 1]; }",
        "for i in 0..=a.len() { s += a[i]; }",
        "for i in 0..a.len() - 1 { s += a[i]; }",
        "for i in 0..a.len().max(b.len()) { s += a[i]; }",
        "let v = vec![1.0; n + 1]; for i in 0..n { s += v[i]; }",
        "let v = vec![1.0; n as u32 as usize]; for i in 0..n { s += v[i]; }",
    ] {
        assert!(checks_an_index(body), "{body}");
    }
}

/// An index as it is written, and as a function of `i` and `k`.
type Index = (&'static str, fn(usize, usize) -> usize);

const INDICES: [Index; 7] = [
    ("i", |i, _| i),
    ("k", |_, k| k),
    ("i + k", |i, k| i + k),
    ("i - 1", |i, _| i.wrapping_sub(1)),
    ("k - i", |i, k| k.wrapping_sub(i)),
    ("2 * i + k", |i, k| 2 * i + k),
    ("3 * (k - i) + 1", |i, k| k.wrapping_sub(i).wrapping_mul(3).wrapping_add(1)),
];

#[test]
fn checks_before_a_loop_name_the_index_that_would_fail_first() {
    let tables = [5, 7].map(|length| (0..length).map(|i| f64::from(i + 1)).collect::<Vec<_>>());
    let [a, b] = tables.each_ref().map(|table| table.iter().map(|&entry| Number::from(entry)).collect::<Vec<_>>());
    let pairs = INDICES.iter().flat_map(|first| INDICES.iter().map(move |second| (first, second)));
    for ((first, first_at), (second, second_at)) in pairs {
        for (range, is_reversed) in [("0..n", false), ("(0..n).rev()", true), ("0..n as i32", false)] {
            let body = format!(
                "let mut v = b.to_vec(); v[0] = 1.0;
                for i in {range} {{ let i = i as usize; s += a[{first}] * v[{second}]; }}"
            );
            let declarations = program(&body);
            for (n, k) in (0..9).flat_map(|n| (0..8).map(move |k| (n, k))) {
                let term = |step: usize| {
                    let i = if is_reversed { n - 1 - step } else { step };
                    let from_a = tables[0].get(first_at(i, k)).ok_or("index out of range for the table `a`")?;
                    Ok(from_a * tables[1].get(second_at(i, k)).ok_or("index out of range for the `Vec` `v`")?)
                };
                let wanted: Result<f64, &str> = (0..n).map(term).sum();
                let arguments = [a.clone(), b.clone(), vec![n.into()], vec![k.into()]];
                let got = declarations.programs()[0].highest_order().evaluate(&arguments);
                let wanted = wanted.map_err(|message| EvaluationError::Refused(message.into()));
                assert_eq!(got.map(|outputs| outputs[0][0].to_f64()), wanted, "{body}, n = {n}, k = {k}");
            }
        }
    }
}

#[test]
fn a_loop_whose_bound_has_wrapped_is_refused_at_once() {
    for body in [
        "for i in 0..a.len() - 1 { s += a[i] * a[i + 1]; }",
        "let mut v = a.to_vec(); for i in 1..v.len() - 1 { v[i] = v[i + 1]; s += v[i - 1]; }",
    ] {
        let arguments = [vec![], vec![], vec![Number::from(0_usize)], vec![Number::from(0_usize)]];
        let got = program(body).programs()[0].highest_order().evaluate(&arguments);
        assert!(matches!(got, Err(EvaluationError::Refused(_))), "{body}");
    }
}
