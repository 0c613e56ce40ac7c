//! R's fits of real data.

use clap::Parser;
use rowjet::fit::Solver;
use rowjet::marginal_slope;
use rowjet::ndarray::{Array1, Array2, Axis, concatenate, s};
use rowjet::runtime::Binding;
use rowjet_test_support::reference_data;
use serde_json::Value;

use crate::command::{Arguments, run};
use crate::model::Data;
use crate::{cpu, distance, largest};

fn list(file: &str, key: &str, count: usize) -> Vec<Value> {
    let all: Value = serde_json::from_str(&std::fs::read_to_string(reference_data(file)).unwrap()).unwrap();
    assert_eq!(all[key].as_array().unwrap().len(), count);
    all[key].as_array().unwrap().clone()
}

/// The numbers in these lists or single values, of which some may be absent.
fn numbers(values: &[&Value]) -> Array1<f64> {
    let each = values.iter().flat_map(|&value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    each.filter_map(Value::as_f64).collect()
}

/// The example's command line for a fit.
fn arguments(fit: &Value, model: &str) -> Arguments {
    let file = reference_data(fit["data"].as_str().unwrap()).display().to_string();
    let mut words = vec!["fit".into(), file, "--json".into(), format!("--model={model}")];
    for key in ["time", "event", "event_value", "response", "covariates"] {
        let value = fit.get(key).map(|value| value.to_string().replace(['"', '[', ']'], ""));
        words.extend(value.map(|value| format!("--{}={value}", key.replace('_', "-"))));
    }
    Arguments::try_parse_from(words).unwrap()
}

/// Holds to R's fit the example, and the solver on the raw columns from the example's guess and from zero.
fn check(fit: &Value, model: &str, coefficients: &Array1<f64>, errors: &Array1<f64>) {
    let arguments = arguments(fit, model);
    let mut out = Vec::new();
    run(&arguments, &mut out, &mut Vec::new()).unwrap();
    let out: Value = serde_json::from_slice(&out).unwrap();
    assert_eq!(out["rows_used"], fit["n_used"]);
    let [got, spread] = ["coefficients", "standard_errors"].map(|key| numbers(&[&out[key]]));
    let mut results = vec![(out["log_likelihood"].as_f64().unwrap(), got, spread)];

    let family = arguments.model;
    let (data, _) = arguments.read(&mut Vec::new()).unwrap();
    for solution in [family.fit(&cpu(), &data), Solver::new().solve(&cpu(), &family.model(&data, 1).unwrap())] {
        let solution = solution.unwrap();
        let spread = solution.standard_errors().unwrap_or_else(|| panic!("{model}: {solution:?}"));
        results.push((solution.log_likelihood, solution.coefficients, spread));
    }
    for (log_likelihood, got, spread) in results {
        let relative = (log_likelihood / fit["loglik"].as_f64().unwrap() - 1.0).abs();
        let misses = (relative, largest((got - coefficients) / errors), largest(spread / errors - 1.0));
        assert!(misses.0 <= 1e-9 && misses.1 <= 1e-5 && misses.2 <= 1e-5, "{} {model}: {misses:?}", fit["data"]);
    }
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn reference_data_gives_the_fits_of_survreg() {
    for fit in list("fits.json", "fits", 9) {
        let coefficients = numbers(&[&fit["coefficients"], &fit["log_scale"]]);
        let errors = numbers(&[&fit["se_coefficients"], &fit["se_log_scale"]]);
        check(&fit, fit["dist"].as_str().unwrap(), &coefficients, &errors);
    }
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn reference_data_gives_the_fits_of_glm() {
    let fits = list("glm.json", "fits", 4).into_iter().zip(list("crosscheck.json", "glm", 4));
    for ((fit, other), model) in fits.zip(["logit", "probit", "poisson", "negbin"]) {
        // R's standard errors come from the expected information, which is the Hessian only for a canonical link.
        let canonical = matches!(model, "logit" | "poisson");
        let mut errors =
            numbers(&[if canonical { &fit["se_coefficients"] } else { &other["se_observed_information"] }]);
        let mut coefficients = numbers(&[&fit["coefficients"]]);
        if let Some(theta) = fit["theta"].as_f64() {
            coefficients = coefficients.into_iter().chain([theta.ln()]).collect();
            errors = errors.into_iter().chain([log_theta_error(&fit, &coefficients)]).collect();
        }
        check(&fit, model, &coefficients, &errors);
    }
}

/// The standard error of ln θ, from the Hessian at R's estimates in closed form. R's own holds the means fixed.
fn log_theta_error(fit: &Value, coefficients: &Array1<f64>) -> f64 {
    let (Data { x, y, .. }, _) = arguments(fit, "negbin").read(&mut Vec::new()).unwrap();
    let last = x.ncols();
    let theta = fit["theta"].as_f64().unwrap();
    let mut hessian = Array2::<f64>::zeros((last + 1, last + 1));
    for (x, &y) in x.outer_iter().zip(&y) {
        let mean = x.dot(&coefficients.slice(s![..last])).exp();
        let weight = theta * mean / (theta + mean).powi(2);
        let trigammas: f64 = (0..y as u32).map(|k| (theta + f64::from(k)).powi(-2)).sum();
        let own =
            theta * theta * (trigammas - 1.0 / theta + 2.0 / (theta + mean) - (theta + y) / (theta + mean).powi(2));
        for ((i, j), entry) in hessian.indexed_iter_mut() {
            *entry += match (x.get(i), x.get(j)) {
                (Some(a), Some(b)) => a * b * weight * (theta + y),
                (Some(a), None) | (None, Some(a)) => a * weight * (mean - y),
                (None, None) => own,
            };
        }
    }
    assert!((theta / hessian[[last, last]].sqrt() / fit["se_theta"].as_f64().unwrap() - 1.0).abs() < 1e-5);
    for k in 0..last {
        let column = hessian.column(k).insert_axis(Axis(1)).to_owned();
        hessian -= &(column.dot(&column.t()) / column[[k, 0]]);
    }
    hessian[[last, last]].sqrt().recip()
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn reference_data_gives_the_fits_of_flexsurv() {
    for (fit, other) in list("flexsurv.json", "fits", 2).iter().zip(list("crosscheck.json", "flexsurv", 2)) {
        let (Data { x, y, event }, _) = arguments(fit, "lognormal").read(&mut Vec::new()).unwrap();
        let knots = numbers(&[&fit["knots_log_time"]]);
        let shape = (y.len(), knots.len());
        let basis = Array2::from_shape_fn(shape, |(row, j)| spline(&knots, j, y[row]).0);
        let rates = Array2::from_shape_fn(shape, |(row, j)| spline(&knots, j, y[row]).1 / y[row].exp());
        let bindings = marginal_slope::Bindings {
            q0: Binding::fixed(f64::NEG_INFINITY),
            q1: Binding::linear(concatenate![Axis(1), basis, x.slice(s![.., 1..])], 0),
            qd: Binding::linear(rates, 0),
            slope: Binding::fixed(0.0),
            weight: 1.0,
            event,
            z: 0.0,
            cov: 1.0,
            scale: 1.0,
        };
        // The index must rise with time, so the fit starts from ln t itself.
        let model = bindings.model().unwrap();
        let guess = Array1::from_shape_fn(model.coefficients(), |j| f64::from(j == 1));
        let solution = Solver::new().guess(&guess).solve(&cpu(), &model).unwrap();
        assert!(distance(&solution, &numbers(&[&fit["coefficients"]])) <= 1e-3);
        assert!((solution.log_likelihood / fit["loglik"].as_f64().unwrap() - 1.0).abs() <= 1e-9);
        assert!(largest(solution.standard_errors().unwrap() / numbers(&[&other["se_analytic_hessian"]]) - 1.0) <= 1e-5);
    }
}

/// Function `j` of the natural cubic spline basis at `u`, and its derivative.
fn spline(knots: &Array1<f64>, j: usize, u: f64) -> (f64, f64) {
    let low = knots[0];
    let high = knots[knots.len() - 1];
    let sum = |power| {
        let knot = knots[j - 1];
        let part = |knot: f64| (u - knot).max(0.0).powi(power);
        let share = (high - knot) / (high - low);
        part(knot) - share * part(low) - (1.0 - share) * part(high)
    };
    match j {
        0 => (1.0, 0.0),
        1 => (u, 1.0),
        _ => (sum(3), 3.0 * sum(2)),
    }
}
