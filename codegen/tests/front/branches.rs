//! Costly work that a row does not need is skipped, and light work is not.

use rowjet_codegen::testing::steps_taken;
use rowjet_codegen::{Number, Target};

use crate::{accepted, evaluate};

const HELPERS: &str = "
    fn looped(x: f64) -> f64 { let mut s = x; for _ in 0..2000 { s = s * 0.5 + x * x; } s }
    fn checked(x: f64) -> f64 { let mut s = x; for _ in 0..2000 { assert!(s < 1e9); s = s * 0.5 + x * x; } s }
    fn searched(x: f64) -> f64 { let mut s = x; for _ in 0..2000 { if s > 1e9 { return s; } s = s * 0.5 + x * x; } s }
    fn nested(x: f64) -> f64 { let mut s = x; for _ in 0..16 { s = (s * 0.1).exp().ln_1p() + x; } s }
";

fn declared(body: &str) -> String {
    format!("{HELPERS} #[row(wrt(x), order = 2)] fn f(x: f64) -> f64 {{ {body} }}")
}

/// Every kernel skips most of its steps at -1, and gives at 1 the bits of `taken`, which has no branch.
#[track_caller]
fn is_skipped(body: &str, taken: &str) {
    let declarations = accepted(&declared(body));
    for kernel in declarations.programs()[0].kernels() {
        let [skipping, taking] = [-1.0, 1.0].map(|x| steps_taken(kernel, &[&[Number::from(x)]]));
        assert!(4 * skipping < taking, "{kernel:?} of `{body}` takes {skipping} steps, against {taking}");
    }
    let got = evaluate(&declarations, 1.0);
    let wanted = evaluate(&accepted(&declared(taken)), 1.0);
    assert_eq!(got[0].to_bits(), wanted[0].to_bits(), "{body}");
    assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() <= 1e-13 * wanted.abs()), "{body}");
}

#[test]
fn a_costly_side_is_skipped_with_its_derivatives() {
    for costly in ["looped(x)", "checked(x)", "searched(x)", "nested(x)"] {
        let body = format!("if x > 0.0 {{ {costly} }} else {{ x * x }}");
        is_skipped(&body, costly);
        assert_eq!(evaluate(&accepted(&declared(&body)), -1.0), [1.0, -2.0, 2.0]);

        is_skipped(&format!("if x <= 0.0 {{ return x; }} {costly}"), costly);
        is_skipped(&format!("(if x > 0.0 {{ {costly} }} else {{ x }}).sqrt()"), &format!("{costly}.sqrt()"));
    }
}

#[test]
fn work_is_skipped_wherever_it_is_written() {
    is_skipped("let y = looped(x); if x > 0.0 && x < 5.0 { y } else { x }", "looped(x)");
}

#[test]
fn so_is_the_right_side_of_a_condition() {
    is_skipped("if x > 0.0 && looped(x) > 1.0 { x * x } else { x }", "x * x");
    is_skipped("if x < 0.0 || nested(x) < 0.0 { x } else { x * x }", "x * x");
}

#[test]
fn a_branch_inside_a_loop_is_skipped_in_each_iteration() {
    let body = |step: &str| format!("let mut s = 0.0; for i in 0..40 {{ let y = x * (i + 1) as f64; {step} }} s");
    is_skipped(&body("if y > 0.0 { s += nested(y * 0.01); }"), &body("s += nested(y * 0.01);"));
}

#[test]
fn light_work_and_work_that_is_needed_anyway_have_no_branch() {
    for body in ["if x > 0.0 { x.ln() } else { x.exp() }", "let y = nested(x); y + if x > 0.0 { y * y } else { x }"] {
        assert!(!accepted(&declared(body)).emit(Target::Cuda).contains("if_needed"), "{body}");
    }
    assert!(accepted(&declared("if x > 0.0 { nested(x) } else { x }")).emit(Target::Cuda).contains("if_needed"));
}

#[test]
fn light_work_is_skipped_if_its_side_calls_a_cold_helper() {
    let rare = "#[cold] fn rare(x: f64) -> f64 { (x.ln() / x).sin() }";
    let bodies = [
        "if x > 0.5 { rare(x) } else { x }",
        "if !(x > 0.5) { x } else { rare(x) }",
        "if x > 0.5 && x < 9.0 { return rare(x); } x",
        "if x < -9.0 { -x } else if x > 0.5 { rare(x) } else { x }",
    ];
    for body in bodies {
        let [cold, plain] =
            [rare, &rare.replace("#[cold]", "")].map(|it| accepted(&format!("{it} {}", declared(body))));
        assert!(!plain.emit(Target::Cuda).contains("if_needed"), "{body}");
        assert!(cold.emit(Target::Cuda).contains("if_needed"), "{body}");
        for x in [-1.0, 1.0] {
            assert_eq!(evaluate(&cold, x), evaluate(&plain, x), "{body}");
        }
    }
}
