//! The rows and the declarations that are refused.

use rowjet_codegen::Declarations;
use rowjet_codegen::testing::Choices;

use crate::{compiled, partials, program};

#[test]
fn every_order_refuses_the_row_and_names_the_cause() {
    let cases = [
        ("find_root(|x| x * x + a, b)", "`find_root` did not converge"),
        ("find_root(|x| x * x - a, b - 2.0)", "`find_root`: the Jacobian is singular"),
        ("find_root(|x| (x - a).powi(2), b)", "`find_root`: the Jacobian is singular at the root"),
        ("find_root(|x| x * x, b)", "`find_root`: the Jacobian is singular at the root"),
        ("find_root(|x| sigmoid(x) - a, b)", "`find_root`: the Jacobian is singular at the root"),
        ("find_root(|x| (-x).ln() - a, b)", "`find_root`: the function is not finite"),
        ("find_root(|[x, y]: [f64; 2]| [x + y - a, 0.1 * x + 0.1 * y - b], [0.0; 2])[0]", "singular"),
        ("find_root(|x| { assert!(x > 0.0, \"x is negative\"); x + a }, b)", "x is negative"),
        ("find_root_between(|x| x * x + a, -1.0, b)", "`find_root_between`: the function has the same sign"),
        ("find_root_between(|x| 1.0 / (x - 0.3 * a), 0.0, b)", "`find_root_between`: the sign changes at a jump"),
        ("find_root_between(|x| x.tan() * a, 1.0, b)", "`find_root_between`: the sign changes at a jump"),
        ("find_root_between(|x| x + if x < a { -3.0 } else { 0.0 }, 0.0, b)", "the sign changes at a jump"),
        ("find_root_between(|x| x - a, f64::NAN, b)", "`find_root_between`: a bound is NaN"),
        ("integrate(|x| a / x, 0.0, b)", "`integrate`: the integral diverges"),
        ("integrate(|x| x.powf(-a), b, f64::INFINITY)", "`integrate`: the integral diverges"),
        ("integrate(|x| (x - a).sqrt(), 0.0, b)", "`integrate`: the function is not finite"),
        ("integrate(|x| a / (x - 0.3), 0.0, b)", "`integrate` did not converge"),
        ("grad(|c| find_root(|x| x * x + c, b), a)", "`find_root` did not converge"),
    ];
    for (body, cause) in cases {
        for kernel in compiled(&program(body, 1), Choices::default()).programs()[0].kernels() {
            let refusal = partials(kernel, &[1.0, 2.0]).expect_err(body);
            assert!(refusal.contains(cause), "{body}: {refusal}");
        }
    }
}

#[test]
fn misuse_is_reported_in_the_users_file() {
    let cases = [
        ("let mut calls = 0.0; find_root(|x| { calls += 1.0; x - a }, b)", "cannot change a variable"),
        ("grad(|x: (f64, f64)| x.0, (a, b)).0", "takes a float or an array of floats"),
        ("grad(|x| x[0], vec![a, b])[0]", "takes a float or an array of floats"),
        ("find_root(|x: [f64; 0]| x, [0.0; 0]); a", "needs at least one number"),
        ("find_root(|x| x > a, b)", "mismatched types"),
        ("find_root(|x: [f64; 2]| x[0], [a, b])[0]", "mismatched types"),
        ("integrate(|x| x * a, 0, 1)", "mismatched types"),
        ("integrate(|x| x * a, b)", "takes 3 arguments"),
        ("integrate(a, 0.0, b)", "mismatched types"),
        (
            "#[derivative(y = x)] fn g(x: f64, y: f64) -> f64 { x * y };; grad(|x| g(x, a), 1.0) + b",
            "no derivative rule",
        ),
    ];
    for (body, cause) in cases {
        let error = Declarations::parse([("a.rs", program(body, 1))]).expect_err(body).to_string();
        assert!(error.contains(cause) && error.contains("--> a.rs") && !error.contains("rowjet-math"), "{error}");
    }
}
