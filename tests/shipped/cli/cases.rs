//! The cases in the JSON files of `tests/data`, through `rowjet eval --json`.

use std::process::Command;

use rowjet_test_support::cases;
use serde_json::Value;

#[test]
fn every_case_passes() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("case.rs");
    let lists = [
        cases::all(),
        cases::with_tables(),
        cases::in_ordinary_rust(),
        cases::with_solvers(),
        cases::of_special_functions(),
        cases::at_the_edges(),
    ];
    for case in lists.into_iter().flatten() {
        std::fs::write(&file, case.0["declaration"].as_str().unwrap()).unwrap();
        let inputs = case.0["inputs"].as_object().unwrap().keys().map(|name| {
            let numbers: Vec<String> = case.numbers(name).iter().map(f64::to_string).collect();
            format!("{name}={}", numbers.join(","))
        });
        let mut command = Command::new(env!("CARGO_BIN_EXE_rowjet"));
        let output = command.arg("eval").arg(&file).args(["f", "--json"]).args(inputs).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        case.check("the command line", cases::number(&report["value"]), |key| {
            cases::number(&report["derivatives"][key])
        });
    }
}

#[test]
fn a_taylor_kernel_gives_every_coefficient() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("case.rs");
    std::fs::write(&file, "#[row(taylor(x))] fn f(x: &[f64]) -> f64 { x[0] * x[0] * x[1] }").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rowjet"));
    let arguments = ["f", "--json", "--kernel", "taylor", "x=2,3", "direction=0", "directions=1,0"];
    let output = command.arg("eval").arg(&file).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(["c0", "c1", "c2"].map(|name| cases::number(&report[name])), [12.0, 12.0, 3.0]);
}
