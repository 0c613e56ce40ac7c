//! The warnings about derivatives.

use rowjet_codegen::testing::Choices;

use crate::{compiled, program};

fn warnings(source: &str) -> Vec<String> {
    compiled(source, Choices::default()).programs()[0].warnings().to_vec()
}

#[test]
fn the_shared_cases() {
    let cases: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../../../tests/data/warnings.json")).unwrap();
    for case in cases {
        let found = warnings(case["declaration"].as_str().unwrap());
        assert_eq!(!found.is_empty(), case["warns"], "{}: {found:?}", case["name"]);
    }
}

#[test]
fn each_is_given_once_and_can_be_allowed() {
    let newton = "let step = (x * x - a) / (2.0 * x); x -= step;";
    let cases = [
        (format!("let mut x = b; for _ in 0..8 {{ {newton} if step.abs() < 1e-9 {{ break; }} }} x"), "iteration"),
        (format!("let mut x = b; while (x * x - a).abs() > 1e-9 {{ {newton} }} x"), "iteration"),
        (
            format!("let (mut x, mut last) = (b, 1.0); while last > 1e-9 {{ {newton} last = step.abs(); }} x"),
            "iteration",
        ),
        ("let mut x = vec![b; 9]; while x[0] > a { x[0] *= 0.5; } x[0] * a".into(), "iteration"),
        ("grad(|a: f64| { let mut x = a; while x > 1.0 { x *= 0.5; } x }, 3.0) + a + b".into(), "iteration"),
        (format!("let mut x = b; for _ in 0..50 {{ if (x * x - a).abs() > 1e-12 {{ {newton} }} }} x"), "iteration"),
        (
            format!(
                "let (mut x, mut done) = (b, false); for _ in 0..50 {{ if !done {{ {newton} done = step.abs() < 1e-9; }} }} x"
            ),
            "iteration",
        ),
        ("let mut s = b; for k in 0..99 { let t = a.powi(k); if t < 1e-17 { break; } s += t; } s".into(), "iteration"),
        ("(0..99).scan(b, |t, _| { *t *= a; Some(*t) }).take_while(|&t| t > 0.01).sum()".into(), "iteration"),
        (
            "std::iter::successors(Some(b), |x| Some(0.5 * (x + a / x))).find(|x| x * x - a < 1e-9).unwrap()".into(),
            "iteration",
        ),
        ("if a.abs() < 1e-8 { b } else { (a * b).exp_m1() / a }".into(), "equality"),
        ("if (a - b).abs() > 1e-9 { (a.exp() - b.exp()) / (a - b) } else { a.exp() }".into(), "equality"),
        (
            "let (mut lo, mut hi) = (0.0, 9.0);
            for _ in 0..60 { let x = 0.5 * (lo + hi); if x * x < a { lo = x; } else { hi = x; } } lo * a * b"
                .into(),
            "comparison_only",
        ),
        ("if a != b { (a.exp() - b.exp()) / (a - b) } else { a.exp() }".into(), "equality"),
        ("let mut s = b; for i in 0..9 { if a == i as f64 && b > 0.0 { continue; } s += a; } s".into(), "equality"),
        ("if a > 0.0 { b } else { 2.0 * b }".into(), "comparison_only"),
        ("integrate(|x| if x < a { b } else { a * x }, 0.0, 1.0)".into(), "moving_kink"),
        ("integrate(|x| (x - a).max(0.0), 0.0, b)".into(), "moving_kink"),
    ];
    for (body, name) in cases {
        let source = program(&body, 2);
        let found = warnings(&source);
        assert!(matches!(&found[..], [only] if only.contains(&format!("`allow({name})`"))), "{body}\n{found:?}");
        assert_eq!(warnings(&source.replace("order = 2", &format!("order = 2, allow({name})"))), [] as [String; 0]);
    }
}

#[test]
fn sound_code_has_none() {
    let bodies = [
        "let mut x = b; for _ in 0..50 { x -= (x * x - a) / (2.0 * x); } x",
        "let mut k = 0.0; while k < 10.0 { k += 1.0; } k * a * b",
        "for i in 0..100 { if a < i as f64 { return a * b; } } b",
        "for i in 0..8 { if a * b < i as f64 { return a * b; } } b",
        "assert!(a != 0.0); if b.is_nan() || b != b || b.abs() == f64::INFINITY { 0.0 } else { b / a }",
        "assert!(b > 0.0); a",
        "find_root(|x| x * x - a, b)",
        "a.floor() * b",
        "if a.abs() < 1e-5 { b * (1.0 + 0.5 * a + a * a / 6.0) } else { b * a.exp_m1() / a }",
        "b / if a.abs() < 1e-12 { 1e-12 } else { a }",
        "(0..99).map(|i| a * i as f64).map(|p| if p < 1e-12 { 1e-12 } else { p }.ln() * b).sum()",
        "let mut most = b; for i in 0..99 { let x = (a * i as f64).sin(); if x > most { most = x; } } most",
        "let mut x = vec![a; 30]; if x.iter().any(|&x| x < 0.0) { return b; } for i in 0..x.len() { x[i] *= b; } x[3]",
        "let mut x: Vec<f64> = (0..30).map(|i| (a * i as f64).sin()).collect();
        for i in 1..x.len() { let mut j = i; while j > 0 && x[j - 1] > x[j] { x.swap(j - 1, j); j -= 1; } } x[3] * b",
        "#[derivative(x = 1.0)] fn g(x: f64) -> f64 { if x == 0.0 { 0.0 } else { x } };; g(a) * b",
        "integrate(|x| if x < 1.0 { a } else { a * x }, 0.0, b)",
        "integrate(|x| if a < 1.0 { a * x } else { x }, 0.0, b)",
    ];
    for body in bodies {
        assert_eq!(warnings(&program(body, 2)), [] as [String; 0], "{body}");
    }
}
