//! Data that is awkward, or that has no fit.

use crate::{DATA, json, numbers, run};

const COX: &str = "cox --time t --event e --covariates x";
const MIXED: &str = "mixed --model poisson --response y --group g";

#[test]
fn errors_name_the_cause() {
    let ordered: String = (1..40).map(|time| format!("{time},1,{}\n", -time * time)).collect();
    let cases = [
        (COX, "t,e,x\n1,1,1\n2,1,1\n3,1,0\n4,0,0\n5,1,0\n", "separation: some outcomes are predicted perfectly"),
        (COX, "t,e,x\n1,1,0\n2,0,1\n3,1,0\n4,0,1\n5,1,0\n6,0,1\n", "no finite estimate for `x`"),
        (COX, &format!("t,e,x\n{ordered}"), "no finite estimate for `x`"),
        (COX, "t,e,x\n1,1,7\n2,1,7\n3,1,7\n", "collinear columns: `x` is constant"),
        (COX, "t,e,x\n1,0,1\n2,0,2\n", "there are no events"),
        (COX, "t,e,x\n", "too few rows: 0 to use"),
        (&format!("{COX},z"), "t,e,x,z\n1,1,1,2.1\n2,1,3,6.1\n3,1,0,0.1\n4,1,2,4.1\n", "one of `x`, `z` follows"),
        (MIXED, "y,g\n2,a\n3,a\n3,b\n2,b\n2,c\n3,c\n", "sigma goes to zero"),
        (MIXED, "y,g\n2,a\n3,a\n5,a\n1,NA\n", "`g` has only one group"),
        (MIXED, "y,g\n0,a\n0,a\n0,b\n0,b\n", "separation"),
        (MIXED, "y,g\n", "too few rows"),
        ("mixed --model logit --response y --group g", "y,g\n0,a\n1,b\n1,c\n", "has one binary response"),
        (
            "spline --model poisson --response y --covariate x",
            "y,x\n1,0\n2,1\n3,1\n",
            "fewer than three different values",
        ),
        ("spline --model logit --response y --covariate x", "y,x\n0,0\n0,1\n1,2\n1,3\n", "separation"),
    ];
    for (command, text, cause) in cases {
        let outcome = run(text, command);
        assert!(outcome.as_ref().is_err_and(|error| error.contains(cause)), "{command} on {text:?}: {outcome:?}");
    }
}

/// The earliest event has all the risk at any positive slope, so it leaves the others' fit as it is.
#[test]
fn cox_is_not_misled_by_a_fill_value() {
    let command = "cox --time time --event event --covariates a,b";
    let want = numbers(&json(DATA, command)["coefficients"]);
    for fill in ["1e4", "99999999", "9.96921e36"] {
        match run(&format!("{DATA}g1,{fill},0,5,0,0,0.5,1,0,0,0\n"), &format!("{command} --json")) {
            Ok(out) => {
                let got = numbers(&serde_json::from_str::<serde_json::Value>(&out).unwrap()["coefficients"]);
                assert!(got.iter().zip(&want).all(|(got, want)| (got - want).abs() < 1e-6), "{fill}: {got:?}");
            }
            Err(error) => assert!(error.contains("in line 302, `a` is so extreme") && fill != "1e4", "{fill}: {error}"),
        }
    }
}

#[test]
fn a_straight_line_gets_two_degrees_of_freedom() {
    let rows: String = (0..60).map(|x| format!("{},{x}\n", 3 * x + x % 2)).collect();
    let fit = json(&format!("y,x\n{rows}"), "spline --model gaussian --response y --covariate x");
    assert!((fit["degrees_of_freedom"].as_f64().unwrap() - 2.0).abs() < 1e-4, "{}", fit["degrees_of_freedom"]);
}

#[test]
fn mixed_fits_large_counts_that_differ_widely() {
    let rows: String =
        (0..36).map(|row| format!("{},g{}\n", 10u64.pow(row % 9) + u64::from(row / 9), row % 9)).collect();
    let fit = json(&format!("y,g\n{rows}"), MIXED);
    // Each group's mean is all but known, so the fit is about that of a normal sample of their logarithms.
    let [intercept, log_sigma] = numbers(&fit["coefficients"])[..] else { panic!("{fit}") };
    assert!((intercept - 9.33).abs() < 0.05 && (log_sigma.exp() - 5.78).abs() < 0.05, "{fit}");
}
