//! What a program's own options and arguments do for loops, enums and const parameters.

use rowjet_codegen::{EvaluationError, Number};

use crate::{accepted, evaluate};

fn run(source: &str, arguments: &[Number]) -> Result<Vec<f64>, EvaluationError> {
    let arguments: Vec<[Number; 1]> = arguments.iter().map(|&number| [number]).collect();
    let outputs = accepted(source).programs()[0].highest_order().evaluate(&arguments)?;
    Ok(outputs.iter().flatten().map(|number| number.to_f64()).collect())
}

fn refusal(source: &str, arguments: &[Number]) -> String {
    run(source, arguments).unwrap_err().to_string()
}

#[test]
fn an_endless_loop_refuses_its_row() {
    for body in [
        "loop { if x < 0.0 { break x; } }",
        "let mut y = x; while y > 0.0 { y *= 1.0 + x; } y",
        "for _ in 0.. { if x < 0.0 { break; } } x",
    ] {
        let message = refusal(&format!("#[row(wrt(x))] fn f(x: f64) -> f64 {{ {body} }}"), &[1.0.into()]);
        assert!(message.contains("100000 iterations") && message.contains("max_iterations"), "{body}: {message}");
    }
}

#[test]
fn a_loop_may_run_as_often_as_its_limit() {
    let source = "#[row(max_iterations = 5)] fn f(n: u32) -> u32 { let mut i = 0; while i < n { i += 1; } i }";
    assert_eq!(run(source, &[5u32.into()]), Ok(vec![5.0]));
    assert!(refusal(source, &[6u32.into()]).contains("5 iterations"));
}

#[test]
fn nested_loops_share_the_limit_and_successive_ones_do_not() {
    let source = |outer: &str| {
        format!(
            "fn count(n: u32) -> u32 {{ let mut i = 0; while i < n {{ i += 1; }} i }}
            #[row(max_iterations = 50)] fn f(n: u32) -> u32 {{ let mut s = 0; {outer} {{ s += count(n); }} s }}"
        )
    };
    assert_eq!(run(&source("for _ in 0..n"), &[10u32.into()]), Ok(vec![100.0]));
    assert!(refusal(&source("while s < n * n"), &[10u32.into()]).contains("50 iterations"));
}

#[test]
fn an_endless_loop_in_a_rule_gives_no_number() {
    let source = "#[derivative(a = { let mut y = a; while y > 0.0 { y += 1.0; } y })] fn g(a: f64) -> f64 { a }
        #[row(wrt(x), max_iterations = 9)] fn f(x: f64) -> f64 { g(x) }";
    assert!(evaluate(&accepted(source), 1.0)[1].is_nan());
    assert_eq!(evaluate(&accepted(source), -2.0), [-2.0, -2.0]);
}

#[test]
fn an_enum_is_a_column_of_discriminants() {
    let source = "enum Link { Identity, Square = 5 }
        #[row] fn f(link: Link, x: f64) -> f64 { match link { Link::Identity => x, Link::Square => x * x } }";
    assert_eq!(run(source, &[0.into(), 3.0.into()]), Ok(vec![3.0]));
    assert_eq!(run(source, &[5.into(), 3.0.into()]), Ok(vec![9.0]));
    assert!(refusal(source, &[1.into(), 3.0.into()]).contains("`link` has a number that is no variant of `Link`"));
}

#[test]
fn the_value_beside_a_none_reaches_no_derivative() {
    let source = "#[row(wrt(x, w))] fn f(x: f64, w: Option<f64>) -> f64 { w.map_or(x, |w| w.sqrt() * x) }";
    let declarations = accepted(source);
    let arguments = declarations.programs()[0].highest_order().arguments();
    assert_eq!(arguments.iter().map(|argument| argument.field().name()).collect::<Vec<_>>(), ["x", "w_is_some", "w"]);
    assert_eq!(run(source, &[3.0.into(), true.into(), 4.0.into()]), Ok(vec![6.0, 2.0, 0.75]));
    assert_eq!(run(source, &[3.0.into(), false.into(), f64::NAN.into()]), Ok(vec![3.0, 1.0, 0.0]));
}

#[test]
fn a_program_takes_its_const_parameters_from_an_option() {
    let source = "#[row(constants(N = 3))] fn f<const N: usize>(x: f64) -> [f64; N] { [x * N as f64; N] }";
    assert_eq!(run(source, &[2.0.into()]), Ok(vec![6.0; 3]));
}

#[test]
fn a_formatted_message_names_its_values() {
    let source = "#[row] fn f(x: f64) -> f64 { assert!(x > 0.0, \"{{x}} is {x:.2}, not {:e}\", x + 1.0); x }";
    assert_eq!(run(source, &[0.0.into()]), Err(EvaluationError::Refused("{x} is {x}, not {x + 1.0}".into())));
}

#[test]
fn a_bare_literal_takes_its_type_from_a_closure() {
    let source = "fn once<T: Real>(f: impl Fn(T) -> T, guess: T) -> T { f(guess) }
        #[row] fn f(a: f32) -> f32 { once(|x| x.abs() * a, 0.1) }";
    assert_eq!(run(source, &[3.0f32.into()]), Ok(vec![f64::from(0.1f32 * 3.0)]));
}

#[test]
fn a_long_chain_of_else_if_is_within_the_limit() {
    let links: String = (0..1000).map(|k| format!("if x < {k}.0 {{ {k}.0 }} else ")).collect();
    assert_eq!(evaluate(&accepted(&crate::program(&format!("{links} {{ x }}"))), 519.5), [520.0]);
}

#[test]
fn a_constant_may_underflow_in_one_type_only() {
    let source = "#[row(types(f32, f64), wrt(x, y), order = 2)]
        fn f<T: Real>(x: T, y: T) -> T { x * x * T::of(1e-60) + y * y }";
    let declarations = accepted(source);
    let hessian = |x: Number, y: Number| {
        let mut kernels = declarations.programs()[0].kernels().iter();
        let kernel = kernels.find(|kernel| kernel.name() == "order2" && kernel.element() == Some(x.ty())).unwrap();
        kernel.evaluate(&[[x], [y]]).unwrap()[2].iter().map(|number| number.to_f64()).collect::<Vec<_>>()
    };
    assert_eq!(hessian(1.0f32.into(), 1.0f32.into()), [0.0, 2.0]);
    assert_eq!(hessian(1.0.into(), 1.0.into()), [2e-60, 2.0]);
}

#[test]
fn closures_that_hold_each_other_twice_over_are_refused_in_good_time() {
    let doubled = "let (f, g) = (|y: f64| f(y) + g(y), |y: f64| f(y) - g(y));".repeat(60);
    let body = format!("let (f, g) = (f64::sin, f64::cos); {doubled} if x > 0.0 {{ f(x) }} else {{ x }}");
    assert!(crate::refused(&crate::program(&body)).contains("past the limit"));
}
