//! The cases of `tests/data/derivatives.json` and `tables.json`, through `rowjet eval --json`.

use std::process::Command;

use rowjet_test_support::cases;
use serde_json::Value;

#[test]
fn every_case_passes() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("case.rs");
    for case in cases::all().into_iter().chain(cases::with_tables()) {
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
