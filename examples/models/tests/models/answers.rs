//! Fits that R has made too.

use rowjet_fit::Solver;
use rowjet_model_examples::cox::Sorted;
use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_test_support::{cpu, reference_data};
use serde_json::{Value, json};

use crate::{DATA, numbers, run, run_on};

/// How far a fit may be from R's.
struct Tolerance {
    /// Relative.
    log_likelihood: f64,
    /// In standard errors.
    coefficients: f64,
    /// Relative.
    standard_errors: f64,
}

/// glmer takes its Hessian by differences.
const GLMER: Tolerance = Tolerance { log_likelihood: 1e-7, coefficients: 1e-3, standard_errors: 2e-3 };
const EXACT: Tolerance = Tolerance { log_likelihood: 1e-9, coefficients: 1e-5, standard_errors: 1e-5 };

fn answer(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../../../../tests/data/models.json")).unwrap()[name].take()
}

/// R may have fewer standard errors than coefficients, and no log-likelihood.
#[track_caller]
fn assert_agrees(got: &Value, want: &Value, tolerance: &Tolerance) {
    let errors = numbers(&got["standard_errors"]);
    let [coefficients, wanted] = [got, want].map(|fit| numbers(&fit["coefficients"]));
    assert_eq!(coefficients.len(), wanted.len());
    let is_near = |i: usize| (coefficients[i] - wanted[i]).abs() <= tolerance.coefficients * errors[i];
    assert!((0..wanted.len()).all(is_near), "{got}, not {want}");
    for (error, wanted) in errors.iter().zip(numbers(&want["standard_errors"])) {
        assert!((error / wanted - 1.0).abs() <= tolerance.standard_errors, "{got}, not {want}");
    }
    if let Some(wanted) = want["log_likelihood"].as_f64() {
        let log_likelihood = got["log_likelihood"].as_f64().unwrap();
        assert!((log_likelihood / wanted - 1.0).abs() <= tolerance.log_likelihood, "{got}, not {want}");
    }
}

#[test]
fn cox_has_the_fit_of_coxph() {
    let command = "cox --time time --event event --covariates a,b,x";
    assert_agrees(&crate::json(DATA, command), &answer("cox"), &EXACT);
    assert!(run(DATA, command).unwrap().contains("log-likelihood -801.606508 on 300 rows with"));
}

#[test]
fn mixed_has_the_fits_of_glmer() {
    let cases = [
        ("mixed_logit", "--model logit --response binary"),
        ("mixed_logit_9", "--model logit --response binary --points 9"),
        ("mixed_poisson", "--model poisson --response count"),
    ];
    for (name, options) in cases {
        assert_agrees(
            &crate::json(DATA, &format!("mixed {options} --covariates a,b --group group")),
            &answer(name),
            &GLMER,
        );
    }
}

#[test]
fn more_points_of_quadrature_change_nothing_in_the_end() {
    let fit =
        |points| crate::json(DATA, &format!("mixed --model poisson --response count --group group --points {points}"));
    assert_agrees(&fit(25), &fit(30), &EXACT);
}

#[test]
fn spline_has_the_fits_of_mgcv() {
    for family in ["gaussian", "logit", "poisson"] {
        let got = crate::json(DATA, &format!("spline --model {family} --response {family} --covariate x"));
        let want = answer(&format!("spline_{family}"));
        assert_agrees(&got, &want, &EXACT);
        for key in ["smoothing_parameter", "degrees_of_freedom"] {
            let ratio = got[key].as_f64().unwrap() / want[key].as_f64().unwrap();
            assert!((ratio - 1.0).abs() < 1e-6, "{family}: {key} is {}, not {}", got[key], want[key]);
        }
    }
}

/// Runs an example with the options of each fit in a file of the reference data.
fn check_references(example: &str, keys: &[&str], count: usize, tolerance: &Tolerance) {
    let text = std::fs::read_to_string(reference_data(&format!("{example}.json"))).unwrap();
    let all: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(all["fits"].as_array().unwrap().len(), count);
    for fit in all["fits"].as_array().unwrap() {
        let option =
            |key: &&str| format!(" --{}={}", key.replace('_', "-"), fit[key].to_string().replace(['"', '[', ']'], ""));
        let command = format!("{example}{} --json", keys.iter().map(option).collect::<String>());
        let out = run_on(&reference_data(fit["data"].as_str().unwrap()), &command).unwrap();
        let got: Value = serde_json::from_str(&out).unwrap();
        let coefficients: Vec<f64> = numbers(&fit["coefficients"]).into_iter().chain(fit["log_sd"].as_f64()).collect();
        let want = json!({ "coefficients": coefficients, "standard_errors": fit["se_coefficients"], "log_likelihood": fit["loglik"] });
        assert_agrees(&got, &want, tolerance);
        assert_eq!(got["rows_used"], fit["n_used"]);
    }
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn reference_data_gives_the_fits_of_glmer() {
    check_references("mixed", &["model", "response", "covariates", "group", "points"], 3, &GLMER);
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn reference_data_gives_the_fits_of_coxph() {
    check_references("cox", &["time", "event", "event_value", "covariates"], 2, &EXACT);
}

#[test]
fn cox_from_a_sample_has_the_fit_from_zero() {
    let random = &mut fastrand::Rng::with_seed(1);
    let x = Array2::from_shape_fn((62_000, 1), |_| random.f64());
    let time = x.column(0).mapv(|x| (-100.0 * (1.0 - random.f64()).ln() / x.exp()).ceil());
    let sorted = Sorted::new(&x, &time, &Array1::ones(time.len()));
    let want = Solver::new().solve(&cpu(), &sorted.model().unwrap()).unwrap();
    let got = sorted.fit(&cpu()).unwrap();
    assert!((got.coefficients[0] - want.coefficients[0]).abs() < 2e-6 * want.standard_errors().unwrap()[0]);
    assert!(got.passes < want.passes);
}
