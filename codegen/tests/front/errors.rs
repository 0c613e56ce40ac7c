//! Each file in `snapshots/errors` is one mistake, and the snapshot beside it is its message.

use std::path::{Path, PathBuf};

use rowjet_codegen::Declarations;

use crate::{evaluate, refused};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../snapshots/errors")
}

/// The name and text of each mistake.
pub fn mistakes() -> Vec<(String, String)> {
    let files = std::fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let read =
        |file: PathBuf| (file.file_stem().unwrap().display().to_string(), std::fs::read_to_string(file).unwrap());
    let mut mistakes: Vec<_> = files.filter(|file| file.extension().is_some_and(|end| end == "rs")).map(read).collect();
    mistakes.sort();
    mistakes
}

#[test]
fn each_mistake_has_its_message() {
    let mistakes = mistakes();
    assert!(mistakes.len() > 100);
    let is_accepted = |(_, source): &&(String, String)| Declarations::parse([("a.rs", source)]).is_ok();
    let accepted: Vec<&String> = mistakes.iter().filter(is_accepted).map(|(name, _)| name).collect();
    assert!(accepted.is_empty(), "these are no mistakes: {accepted:?}");
    insta::with_settings!({ snapshot_path => folder(), prepend_module_to_snapshot => false, omit_expression => true }, {
        for (name, source) in mistakes {
            insta::assert_snapshot!(name, refused(&source));
        }
    });
}

fn files(a: &str, b: &str) -> Result<Declarations, String> {
    Declarations::parse([("a.rs", a), ("b.rs", b)]).map_err(|error| error.to_string())
}

#[test]
fn errors_of_all_files_come_together() {
    let error = files("fn f() -> f64 { y }", "fn g() -> f64 { z }").unwrap_err();
    assert!(error.contains("--> a.rs:1:17") && error.contains("--> b.rs:1:17"), "{error}");
}

#[test]
fn two_files_cannot_share_a_program_name() {
    let program = "#[row] fn f(x: f64) -> f64 { x }";
    let error = files(program, program).unwrap_err();
    assert!(error.contains("defined multiple times") && error.contains("a.rs") && error.contains("b.rs"), "{error}");
}

#[test]
fn another_file_does_not_capture_a_predefined_name() {
    let other = "const E: f64 = 5.0; fn sigmoid(x: f64) -> f64 { 7.0 }";
    let value = |imports: &str| {
        let source = format!("{imports} #[row] fn f(x: f64) -> f64 {{ E + sigmoid(x) }}");
        evaluate(&files(&source, other).unwrap(), 0.0)[0]
    };
    assert_eq!(value("use std::f64::consts::*;"), std::f64::consts::E + 0.5);
    assert_eq!(value("use crate::b::{E, sigmoid};"), 12.0);
}
