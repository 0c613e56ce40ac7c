//! Local `Vec`s and moved checks mean what rustc makes of the same source.

mod cases;
mod checks;

use std::panic::catch_unwind;

use rowjet_codegen::testing::{self, Choices, Method, Storage};
use rowjet_codegen::{EvaluationError, Number};

use crate::{accepted, refused};

/// A function as rustc compiled it, and the source of it and its helpers.
struct Case {
    name: &'static str,
    source: &'static str,
    compiled: fn(f64, &[f64], usize, usize) -> f64,
}

/// Lengths on both sides of the first capacity, so that some rows are short at first.
const SIZES: [(usize, usize); 8] = [(0, 0), (1, 1), (2, 3), (5, 0), (7, 2), (64, 4), (65, 70), (150, 3)];

#[test]
fn values_and_slopes_are_those_of_rustc() {
    for case in cases::CASES {
        let program = "#[row(wrt(x))] fn g(x: f64, t: &[f64], n: usize, m: usize) -> f64 { f(x, t, n, m) }";
        let mut computed = 0;
        let storages = [Storage::Unrolled, Storage::Long, Storage::Compact];
        for (storage, method) in storages.into_iter().flat_map(|it| [(it, None), (it, Some(Method::Looped))]) {
            let choices = Choices { storage: Some(storage), method };
            let parsed = testing::parse_choosing(&format!("{program} {}", case.source), choices);
            let declarations = parsed.unwrap_or_else(|error| panic!("{}: {error}", case.name));
            for (n, m) in SIZES {
                let x = 0.4;
                let table: Vec<f64> = (0..n).map(|i| (0.7 * i as f64).sin()).collect();
                let numbers = table.iter().map(|&entry| Number::from(entry)).collect();
                let arguments = [vec![x.into()], numbers, vec![n.into()], vec![m.into()]];
                let got = declarations.programs()[0].highest_order().evaluate(&arguments);
                let at = |x: f64| (case.compiled)(x, &table, n, m);
                let context = format!("{}, {storage:?}, {method:?}, n = {n}, m = {m}", case.name);
                let Ok(value) = catch_unwind(|| at(x)) else {
                    assert!(matches!(&got, Err(EvaluationError::Refused(why)) if !why.contains("memory")), "{context}");
                    continue;
                };
                let got = got.unwrap_or_else(|error| panic!("{context}: {error}"));
                assert_eq!(got[0][0].to_f64(), value, "{context}");
                let slope = got[1].first().map_or(0.0, |slope| slope.to_f64());
                let difference = (at(x + 1e-6) - at(x - 1e-6)) / 2e-6;
                assert!((slope - difference).abs() <= 1e-6 * (slope.abs() + value.abs()), "{context}: {slope}");
                computed += 1;
            }
        }
        assert!(computed >= 12, "{} refuses nearly every row", case.name);
    }
}

fn evaluate(body: &str, n: usize) -> Result<f64, EvaluationError> {
    let declarations = accepted(&format!("#[row] fn f(n: usize) -> f64 {{ {body} }}"));
    Ok(declarations.programs()[0].highest_order().evaluate(&[[Number::from(n)]])?[0][0].to_f64())
}

#[test]
fn only_a_row_that_makes_a_vec_needs_its_memory() {
    let huge = 1 << 50;
    let make = "let mut v = vec![1.0; n]; v[n - 1] = 2.0; s += v[n / 2];";
    assert_eq!(evaluate(&format!("let mut s = 0.0; if n < 100 {{ {make} }} s"), huge), Ok(0.0));
    let asserted = evaluate(&format!("let mut s = 0.0; assert!(n < 100, \"long\"); {make} s"), huge);
    assert_eq!(asserted, Err(EvaluationError::Refused("long".into())));
    assert!(matches!(evaluate(&format!("let mut s = 0.0; {make} s"), huge), Err(EvaluationError::TooLarge(_))));
}

#[test]
fn the_size_of_a_nested_vec_does_not_wrap() {
    let body = "let mut a = vec![vec![1.0; n]; n]; a[n - 1][n - 1] = 2.0; a[n / 2][0]";
    assert!(matches!(evaluate(body, 1 << 32), Err(EvaluationError::TooLarge(_))));
}

#[test]
fn the_rows_of_a_nested_vec_keep_one_length() {
    let body = "let mut a = vec![vec![1.0; 3]; 2]; a[1] = vec![2.0; n]; a[1][2]";
    assert_eq!(evaluate(body, 3), Ok(2.0));
    assert!(evaluate(body, 4).unwrap_err().to_string().contains("must all have one length"));
}

#[test]
fn a_rule_cannot_leave_out_a_vec_that_is_differentiated() {
    let source = |vec: &str| {
        format!(
            "#[derivative(a = v[0])] fn scaled(a: f64, v: &[f64]) -> f64 {{ a * v[0] }}
            #[row(wrt(x))] fn f(x: f64) -> f64 {{ let n = x as usize; {vec} scaled(x, &v) }}"
        )
    };
    for constant in ["let v = vec![3.0; n];", "let mut v = vec![1.0; n]; v[0] = 3.0;"] {
        assert_eq!(crate::evaluate(&accepted(&source(constant)), 2.0), [6.0, 3.0]);
    }
    for varying in ["let v = vec![x; n];", "let mut v = vec![1.0; n]; v[0] = x;", "let v = vec![1.0, x];"] {
        let error = refused(&source(varying));
        assert!(error.contains("`scaled`") && error.contains("`v`"), "{error}");
    }
}
