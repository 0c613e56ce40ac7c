//! No function hides the infinite slope of its argument behind a zero of its own.

use rowjet_codegen::testing::Choices;
use rowjet_codegen::{Kernel, Number};

use super::compiled;

/// Functions of `u`. The variable `b` is 2, and so is the number `t`.
#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "u.powi(2)", "u.powi(-1)", "u.powi(-2)", "u.powi(t as i32)", "u.powf(2.0)", "u.powf(1.5)", "u.powf(-2.0)", "u.powf(t)",
    "u.powf(-t)", "u.powf(b)", "u.powf(-b)", "u.powf(0.5 * b)", "t.powf(u)", "b.powf(u)", "u.recip()", "u.sqrt()", "u.cbrt()",
    "u.exp()", "u.exp2()", "u.exp_m1()", "u.ln()", "u.log2()", "u.ln_1p()", "u.sin()", "u.cos()", "u.tan()", "u.sinh()",
    "u.cosh()", "u.tanh()", "u.asin()", "u.acos()", "u.atan()", "u.asinh()", "u.acosh()", "u.atanh()", "u.atan2(b)",
    "b.atan2(u)", "u.hypot(b)", "erf(u)", "erfc(u)", "erfcx(u)", "erfinv(u)", "ndtr(u)", "log_ndtr(u)", "ndtri(u)",
    "sigmoid(u)", "softplus(u)", "logit(u)", "log_add_exp(u, b)", "log1m_exp(u)", "log_diff_exp(b, u)", "ln_gamma(u)",
    "digamma(u)", "trigamma(u)", "exprel(u)", "ln_1p_rel(u)", "sinc(u)", "xlogy(u, b)", "xlogy(b, u)",
    "log_gammainc(b, u)", "log_gammaincc(b, u)", "log_gammainc(u, b)", "log_betainc(b, b, u)", "log_betainc(u, b, 0.5)", "log_stdtr(b, u)", "log_stdtr(u, b)", "log_bessel_i(t - 2.0, u)", "log_bessel_i(u, b)", "log_bessel_k(b, u)", "log_bessel_k(u, b)", "log_ndtr2(u, b, 0.5)", "log_ndtr2(b, t, u)",
 "log_ndtr_diff(u, b)", "log_ndtr_diff(b, u)", "ln_beta(u, b)", "ln_poch(u, b)",
];

/// Arguments that have an infinite slope at `a = 0`. The entry `x[0]` chooses one.
const ARGUMENTS: [&str; 9] = [
    "a.sqrt()",
    "1.0 + a.sqrt()",
    "1.0 - a.sqrt()",
    "a.ln()",
    "-a.ln()",
    "1.0 / a",
    "-1.0 / a",
    "1.0 / a.sqrt()",
    "-1.0 / a.sqrt()",
];

/// What is done with the function `f`, so that an infinite one has a slope too. The entry `x[1]` chooses one.
const RESULTS: [&str; 3] = ["f", "f.exp()", "(-f).exp()"];

/// The value, and the slope by `a`. Both are NaN if the row is refused.
fn evaluate(kernel: &Kernel, a: f64, choices: [usize; 2]) -> [f64; 2] {
    let mut arguments = [a, 2.0, 2.0].map(|number| vec![Number::from(number)]).to_vec();
    arguments.push(choices.map(|choice| Number::from(choice as f64)).to_vec());
    kernel.evaluate(&arguments).map_or([f64::NAN; 2], |results| [results[0][0].to_f64(), results[1][0].to_f64()])
}

#[test]
fn a_finite_slope_is_the_limit_of_the_slopes_beside_it() {
    let arguments = ARGUMENTS.join(", ");
    let results = RESULTS.join(", ");
    let mut wrong = Vec::new();
    for function in FUNCTIONS {
        let body = format!("let u = [{arguments}][x[0] as usize]; let f = {function}; [{results}][x[1] as usize]");
        let declarations = compiled(&body, 1, Choices::default());
        let kernel = declarations.programs()[0].highest_order();
        for (first, argument) in ARGUMENTS.iter().enumerate() {
            for (second, result) in RESULTS.iter().enumerate() {
                let [value, slope] = evaluate(kernel, 0.0, [first, second]);
                let [_, beside] = evaluate(kernel, 1e-24, [first, second]);
                if value.is_finite() && slope.is_finite() && (slope - beside).abs() > 1e-6 {
                    let case = format!("{result} with f = {function} and u = {argument}");
                    wrong.push(format!("{case} has slope {slope}, and beside that {beside}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
