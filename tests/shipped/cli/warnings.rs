//! The warnings on the cases of `tests/data/warnings.json`, through `rowjet check --json`, and on the shipped programs.

use std::process::Command;

use rowjet_codegen::Declarations;
use serde_json::Value;

#[test]
fn only_doubtful_derivatives_are_warned_of() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("case.rs");
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../data/warnings.json")).unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        std::fs::write(&file, case["declaration"].as_str().unwrap()).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_rowjet")).args(["check", "--json"]).arg(&file).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let warnings = report[0]["warnings"].as_array().unwrap();
        assert_eq!(case["warns"], !warnings.is_empty(), "{}: {warnings:?}", case["name"]);
    }
}

/// `rowjet check` takes one path, and the solver's programs need two.
#[test]
fn no_shipped_program_has_a_warning() {
    for paths in [&["programs"][..], &["programs/cg.rs", "programs/cg"], &["programs/cells"]] {
        let declarations = Declarations::read(paths).unwrap();
        assert!(!declarations.programs().is_empty());
        for program in declarations.programs() {
            assert!(program.warnings().is_empty(), "{}", program.warnings().join("\n"));
        }
    }
}
