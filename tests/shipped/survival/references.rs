//! The row against mpmath, R and rustc.

use rowjet::Device;
use rowjet::marginal_slope::{self, VARIABLES};
use serde_json::Value;

use crate::cohort::{COLUMNS, Cohort, SCALE};
use crate::{cpus, gpus, reader};

/// The declaration, compiled as it stands.
#[path = "../../../programs/survival.rs"]
mod declared;

/// The cases, and their inputs as one batch.
fn cases(json: &str) -> (Vec<Value>, Cohort) {
    let cases: Vec<Value> = serde_json::from_str(json).unwrap();
    let mut cohort = Cohort::default();
    for case in &cases {
        assert_eq!(case["inputs"]["scale"], SCALE);
        cohort.push(COLUMNS.map(|name| case["inputs"][name].as_f64().unwrap()));
    }
    assert!(!cases.is_empty());
    (cases, cohort)
}

fn check_cases(device: &Device) {
    let (cases, cohort) = cases(include_str!("../../data/survival.json"));
    let out = cohort.inputs().order2(device).unwrap();
    for (row, case) in cases.iter().enumerate() {
        let check = |what: &str, got: f64, want: &Value| {
            let [want, rel, abs] = [want, &case["rel"], &case["abs"]].map(|number| number.as_f64().unwrap());
            assert!(
                (got - want).abs() <= abs + rel * want.abs(),
                "row {row}, {what}: {got}, not {want}, on {device:?}"
            );
        };
        check("value", out.value[row], &case["value"]);
        for (key, want) in case["derivatives"].as_object().unwrap() {
            let position = |name: &str| VARIABLES.iter().position(|known| *known == name).unwrap();
            let got = match key.split_once(',') {
                None => out.gradient(position(key))[row],
                Some((i, j)) => out.hessian(position(i), position(j))[row],
            };
            check(key, got, want);
        }
    }
}

fn check_contractions(device: &Device) {
    let (cases, cohort) = cases(include_str!("../../data/survival_contractions.json"));
    let direction = |name: &str| -> Vec<[f64; 4]> {
        cases.iter().map(|case| serde_json::from_value(case[name].clone()).unwrap()).collect()
    };
    let u = direction("u");
    let v = direction("v");
    let third = cohort.inputs().third_contracted(device, &u).unwrap().dense_matrix();
    let fourth = cohort.inputs().fourth_contracted(device, &u, &v).unwrap().dense_matrix();
    for (row, case) in cases.iter().enumerate() {
        for (name, matrices) in [("third", &third), ("fourth", &fourth)] {
            for (entry, (i, j)) in (0..4).flat_map(|i| (i..4).map(move |j| (i, j))).enumerate() {
                let got = matrices[[row, j, i]];
                let want = case[name][entry].as_f64().unwrap();
                assert!(
                    (got - want).abs() <= 1e-11 * (1.0 + want.abs()),
                    "row {row}, {name} {i},{j}: {got}, not {want}"
                );
            }
        }
    }
}

#[test]
fn matches_mpmath_on_the_cpu() {
    cpus().iter().for_each(check_cases);
    cpus().iter().for_each(check_contractions);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_matches_mpmath() {
    gpus().iter().for_each(check_cases);
    gpus().iter().for_each(check_contractions);
}

#[test]
fn matches_the_declaration_compiled_by_rustc() {
    let cohort = Cohort::simulate(2000);
    let out = cohort.inputs().order0(&rowjet_test_support::cpu()).unwrap();
    for (row, got) in out.value.iter().enumerate() {
        let [q0, q1, qd, slope, weight, event, z, cov] = cohort.0.each_ref().map(|column| column[row]);
        let want = declared::marginal_slope(q0, q1, qd, slope, weight, event, z, cov, SCALE);
        // Only `ln` differs: under rustc it is the platform's.
        let tolerance = if event == 0.0 { 0.0 } else { 4.0 * f64::EPSILON * (1.0 + want.abs()) };
        assert!((got - want).abs() <= tolerance, "row {row}: {got}, not {want}");
        assert_eq!(marginal_slope::row::order0(q0, q1, qd, slope, weight, event, z, cov, SCALE).unwrap().value, *got);
    }
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn reference_data_gives_the_loss_of_flexsurv() {
    let (cohort, _) = reader::read(&rowjet_test_support::reference_data("rotterdam_rows.csv")).unwrap();
    assert_eq!(cohort.len(), 2982);
    for device in cpus() {
        let out = cohort.inputs().order2(&device).unwrap();
        assert!((out.value.sum() / 12040.9410811375 - 1.0).abs() <= 1e-12, "{}", out.value.sum());
        assert!(out.gradient.iter().chain(&out.hessian).all(|entry| entry.is_finite()));
    }
}
