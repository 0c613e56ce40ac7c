//! The derivatives of roots.

use rowjet_codegen::testing::{self, Choices};

use crate::{assert_same, compiled, program};

const POINTS: &[[f64; 2]] = &[[1.0, 1.0], [2.3, 0.6], [40.0, 3.0]];

#[test]
fn one_equation() {
    assert_same("find_root(|x| x * x * b - a, 1.0)", "(a / b).sqrt()", 4, POINTS, 1e-13);
    assert_same("find_root(|x| (x * b).exp() - a, a.ln())", "a.ln() / b", 4, POINTS, 1e-13);
    assert_same("find_root_between(|x| x.powi(3) * b - a, 0.0, a + 5.0)", "(a / b).cbrt()", 4, POINTS, 1e-13);
    assert_same("find_root_between(|x| x.ln() - b, 0.0, f64::INFINITY) * a", "a * b.exp()", 4, POINTS, 1e-13);
}

#[test]
fn hard_starts() {
    assert_same("find_root(|x| x.exp() - a * b, -700.0) + 1.0", "(a * b).ln() + 1.0", 2, POINTS, 1e-13);
    assert_same("find_root(|x| x * x - 1e-40 * a, b) * 1e20", "a.sqrt()", 2, POINTS, 1e-13);
    assert_same("find_root(|x| x * x * x - x, 0.5) * a * b", "-a * b", 2, POINTS, 1e-13);
    assert_same("find_root(|x| ((x - a) * b).atan(), 100.0)", "a", 2, POINTS, 1e-13);
}

#[test]
fn several_equations() {
    let two = "let [x, y] = find_root(|[x, y]: [f64; 2]| [y * y - b, x * y - a], [1.0, 2.0]); x + y";
    assert_same(two, "a / b.sqrt() + b.sqrt()", 4, POINTS, 1e-13);
    let six = "let x = find_root(|x: [f64; 6]| {
            let mut residuals = [0.0; 6];
            for i in 0..6 { residuals[5 - i] = x[i] * b - if i == 0 { a } else { x[i - 1] }; }
            residuals
        }, [1.0; 6]); x[5]";
    assert_same(six, "a / b.powi(6)", 2, POINTS, 1e-13);
}

#[test]
fn roots_nest_with_everything() {
    let fourth_root = "find_root(|x| x * x - find_root(|y| y * y - a * b, 1.0), 1.0)";
    assert_same(fourth_root, "(a * b).powf(0.25)", 4, POINTS, 1e-13);
    assert_same("grad(|c| find_root(|x| x * x - c * b, 1.0), a)", "0.5 * (b / a).sqrt()", 4, POINTS, 1e-13);
    let curvature = "grad(|d| grad(|c| find_root(|x| x.exp() - c * b, 1.0), d), a) * b";
    assert_same(curvature, "-b / (a * a)", 2, POINTS, 1e-13);
    assert_same("find_root(|x| grad(|x| x.exp() * b - a * x, x), 0.0)", "(a / b).ln()", 4, POINTS, 1e-13);
    let quantile = "find_root(|t| integrate(|x| b * (-b * x).exp(), 0.0, t) - a / 50.0, 0.1)";
    assert_same(quantile, "-(-a / 50.0).ln_1p() / b", 3, POINTS, 1e-11);
    let chain = "let mut x = a; for _ in 0..20 { let c = x; x = find_root(|y| y * y - c * b, c); } x";
    assert_same(chain, "b * (a / b).powf(0.5f64.powi(20))", 2, POINTS, 1e-13);
}

#[test]
fn a_root_that_is_not_reached_refuses_nothing() {
    assert_same("if a < 0.0 { find_root(|x| x * x + 1.0, a) } else { a * b }", "a * b", 2, POINTS, 0.0);
}

#[test]
fn a_root_is_solved_once_for_all_orders() {
    for body in ["find_root(|x| x.exp() - a, b)", "grad(|c| find_root(|x| x.exp() - c, b), a)"] {
        let declarations = compiled(&program(body, 3), Choices::default());
        let steps = |kernel, guess: f64| testing::steps_taken(kernel, &[&[2.0.into()], &[guess.into()]]);
        let search = |kernel| steps(kernel, 200.0) - steps(kernel, 100.0);
        let kernels = declarations.programs()[0].kernels();
        assert!(search(&kernels[0]) > 1000);
        let searches: Vec<u64> = kernels.iter().map(search).collect();
        assert!(searches.iter().all(|&steps| steps <= searches[0] * 11 / 10), "{body}: {searches:?}");
    }
}

#[test]
fn a_function_may_be_infinite_at_an_infinite_bound() {
    let root = "find_root_between(|z: f64| b * z - a, f64::NEG_INFINITY, f64::INFINITY)";
    assert_same(root, "a / b", 2, &[[0.3, 0.8]], 1e-14);
}
