//! The likelihoods against mpmath, at their limits, and on impossible data.

use rowjet::{Error, logit, loglogistic, lognormal, negative_binomial, poisson, probit, weibull};
use serde_json::Value;

/// The declarations, compiled as they stand.
#[path = "../../../programs/regression.rs"]
mod declared;

/// The value, the gradient and the upper Hessian, and then the value by rustc.
fn evaluate(program: &str, inputs: &[f64]) -> Result<(Vec<f64>, f64), Error> {
    macro_rules! call {
        ($program:ident, $($position:literal),*) => {
            $program::row::order2($(inputs[$position]),*).map(|out| {
                ([&[out.value][..], &out.gradient, &out.hessian].concat(), declared::$program($(inputs[$position]),*))
            })
        };
    }
    match program {
        "weibull" => call!(weibull, 0, 1, 2, 3),
        "lognormal" => call!(lognormal, 0, 1, 2, 3),
        "loglogistic" => call!(loglogistic, 0, 1, 2, 3),
        "logit" => call!(logit, 0, 1, 2),
        "probit" => call!(probit, 0, 1, 2),
        "poisson" => call!(poisson, 0, 1),
        "negative_binomial" => call!(negative_binomial, 0, 1, 2),
        _ => panic!("{program} is no likelihood"),
    }
}

#[test]
fn values_and_derivatives_match_mpmath() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../data/regression.json")).unwrap();
    assert!(cases.len() > 100);
    for case in cases {
        let [inputs, wanted]: [Vec<f64>; 2] =
            ["inputs", "results"].map(|key| serde_json::from_value(case[key].clone()).unwrap());
        let program = case["program"].as_str().unwrap();
        let (results, written) = evaluate(program, &inputs).unwrap();
        assert_eq!(results.len(), wanted.len());
        // The terms of a large count's likelihood are a thousand times their sum.
        let relative = if inputs.contains(&1000.0) { 1e-11 } else { 1e-12 };
        // With a count of 0, a derivative in log_theta is of the order of the squared mean, and lost beside the mean.
        let absolute = if program == "negative_binomial" && inputs[0] == -300.0 { 1e-15 * wanted[0] } else { 0.0 };
        for (got, want) in results.iter().zip(&wanted).chain([(&written, &wanted[0])]) {
            assert!((got - want).abs() <= absolute + relative * want.abs(), "{case}: {got:e}, not {want:e}");
        }
    }
}

#[test]
fn large_counts_keep_their_accuracy() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../data/large_counts.json")).unwrap();
    assert!(cases.len() > 50);
    for case in cases {
        let [inputs, wanted]: [Vec<f64>; 2] =
            ["inputs", "results"].map(|key| serde_json::from_value(case[key].clone()).unwrap());
        let (results, _) = evaluate(case["program"].as_str().unwrap(), &inputs).unwrap();
        // Rounding a mean of 1e15 moves it by 1e-8 standard deviations, and the derivatives by about that part.
        let tolerances = std::iter::once(1e-9).chain(std::iter::repeat(2e-7));
        for ((got, want), relative) in results.iter().zip(&wanted).zip(tolerances) {
            assert!((got - want).abs() <= relative * want.abs(), "{case}: {got:e}, not {want:e}");
        }
    }
}

#[test]
fn the_negative_binomial_meets_the_poisson() {
    let near = negative_binomial::row::order0(3f64.ln(), 1e15f64.ln(), 2.0).unwrap().value;
    assert!((near - 1.4959226032237264).abs() <= 5e-16, "{near}");
    let (limit, _) = evaluate("poisson", &[1.1, 2.0]).unwrap();
    for log_theta in [800.0, f64::INFINITY] {
        let (results, _) = evaluate("negative_binomial", &[1.1, log_theta, 2.0]).unwrap();
        assert_eq!(results, [limit[0], limit[1], 0.0, limit[2], 0.0, 0.0]);
    }
}

#[test]
fn a_certain_outcome_costs_nothing() {
    const INF: f64 = f64::INFINITY;
    let rows: [(&str, &[f64]); 6] = [
        ("logit", &[INF, 3.0, 3.0]),
        ("probit", &[-INF, 0.0, 1.0]),
        ("logit", &[0.3, 0.0, 0.0]),
        ("poisson", &[-INF, 0.0]),
        ("negative_binomial", &[-INF, 0.5, 0.0]),
        ("negative_binomial", &[-INF, 9.0, 0.0]),
    ];
    for (program, inputs) in rows {
        let (results, _) = evaluate(program, inputs).unwrap();
        assert!(results.iter().all(|&result| result == 0.0), "{program} {inputs:?}: {results:?}");
    }
}

#[test]
fn impossible_data_is_refused() {
    const NAN: f64 = f64::NAN;
    let times = &["weibull", "lognormal", "loglogistic"][..];
    let binomials = &["logit", "probit"][..];
    let rows: [(&[&str], &[f64], &str); 14] = [
        (times, &[0.0, 0.0, f64::NEG_INFINITY, 1.0], "a time must be positive"),
        (times, &[0.0, 0.0, NAN, 0.0], "a time must be positive"),
        (times, &[0.0, 0.0, 1.0, 2.0], "event must be 0 or 1"),
        (times, &[0.0, NAN, 1.0, 1.0], "log_scale is NaN"),
        (binomials, &[0.0, 2.0, 1.0], "from 0 to trials"),
        (binomials, &[0.0, 0.5, 1.0], "from 0 to trials"),
        (binomials, &[0.0, 0.0, -1.0], "trials must be a whole number"),
        (binomials, &[NAN, 0.0, 1.0], "eta is NaN"),
        (&["poisson"], &[0.0, -1.0], "a count must be"),
        (&["poisson"], &[0.0, f64::INFINITY], "a count must be"),
        (&["negative_binomial"], &[0.0, 0.0, 1.5], "a count must be"),
        (&["negative_binomial"], &[0.0, 30.0, NAN], "a count must be"),
        (&["negative_binomial"], &[NAN, 0.0, 1.0], "eta is NaN"),
        (&["negative_binomial"], &[0.0, NAN, 1.0], "log_theta is NaN"),
    ];
    for (programs, inputs, cause) in rows {
        for program in programs {
            let error = evaluate(program, inputs).unwrap_err();
            assert!(matches!(error, Error::Refused { message, .. } if message.contains(cause)), "{error}");
        }
    }
}
