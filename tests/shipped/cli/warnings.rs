//! The warnings of `rowjet check --json`, on the cases of `tests/data/warnings.json` and on the shipped programs.

use std::ffi::OsStr;
use std::process::Command;

use serde_json::Value;

/// The report on each program in these files and folders.
fn checked(paths: &[impl AsRef<OsStr>]) -> Vec<Value> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rowjet"));
    let output = command.args(["check", "--json"]).args(paths).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn warnings(program: &Value) -> &[Value] {
    program["warnings"].as_array().unwrap()
}

#[test]
fn only_doubtful_derivatives_are_warned_of() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("case.rs");
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../data/warnings.json")).unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        std::fs::write(&file, case["declaration"].as_str().unwrap()).unwrap();
        let report = checked(&[&file]);
        assert_eq!(case["warns"], !warnings(&report[0]).is_empty(), "{}: {}", case["name"], report[0]["warnings"]);
    }
}

#[test]
fn no_shipped_program_has_a_warning() {
    for paths in [&["programs"][..], &["programs/cg.rs", "programs/cg"], &["programs/cells"]] {
        let report = checked(paths);
        assert!(!report.is_empty());
        for program in &report {
            assert!(warnings(program).is_empty(), "{}: {}", program["program"], program["warnings"]);
        }
    }
}
