//! `Build`, in a process of its own as Cargo would run it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use std::time::SystemTime;

use rowjet_codegen::{Build, Declarations, Error, Target};

use crate::program;

/// Runs `build_script` below.
fn run(declarations: &Path, out: &Path) -> Output {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["build::build_script", "--exact", "--nocapture", "--quiet"]);
    command.env("DECLARATIONS", declarations).env("OUT_DIR", out).output().unwrap()
}

#[test]
fn build_script() {
    match std::env::var_os("DECLARATIONS") {
        Some(path) => rowjet_codegen::build(path),
        None => assert!(matches!(Build::new().path("a.rs").run(), Err(Error::NotABuildScript))),
    }
}

#[test]
fn the_output_is_written_only_when_it_changes() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("my programs");
    let out = scratch.path().join("out dir");
    let source = folder.join("a b.rs");
    let generated = out.join("programs.rs");
    [&folder, &out].into_iter().try_for_each(fs::create_dir).unwrap();
    fs::write(folder.join(".#a.rs"), "an editor's lock file").unwrap();
    let build = |body: &str| {
        fs::write(&source, program(body)).unwrap();
        let output = run(&folder, &out);
        assert!(output.status.success(), "{output:?}");
        let watched = format!("cargo::rerun-if-changed={}", folder.display());
        assert!(String::from_utf8(output.stdout).unwrap().lines().any(|line| line == watched));
        assert_eq!(fs::read_to_string(&generated).unwrap(), Declarations::read([&source]).unwrap().emit(Target::Rust));
        fs::metadata(&generated).unwrap().modified().unwrap()
    };
    build("x * x");
    fs::File::options().write(true).open(&generated).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(build("x * x /* a comment */"), SystemTime::UNIX_EPOCH);
    assert_ne!(build("x + x"), SystemTime::UNIX_EPOCH);
}

#[test]
fn a_build_without_programs_warns() {
    let scratch = tempfile::tempdir().unwrap();
    let source = scratch.path().join("a.rs");
    for (text, warns) in [("fn f(x: f64) -> f64 { x }".into(), true), (program("x"), false)] {
        fs::write(&source, text).unwrap();
        let printed = String::from_utf8(run(&source, scratch.path()).stdout).unwrap();
        assert_eq!(printed.contains("cargo::warning=rowjet found no programs"), warns);
    }
}

#[test]
fn a_failure_ends_the_script_with_its_message() {
    let scratch = tempfile::tempdir().unwrap();
    let source = scratch.path().join("a.rs");
    let out = scratch.path();
    let fails = |path: &Path, out: &Path, words: &str| {
        let output = run(path, out);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(message.starts_with("error: ") && message.contains(words), "{message}");
        assert!(!out.join("programs.rs").exists());
    };
    fails(out, out, "there are no .rs files in");
    fails(&source, out, "cannot read");
    fs::write(&source, program("exp(x)")).unwrap();
    fails(&source, out, "help: write `x.exp()`");
    fs::write(&source, b"\n// caf\xe9\n").unwrap();
    fails(&source, out, "line 2 is not UTF-8");
    fs::write(&source, program("x")).unwrap();
    fails(&source, &out.join("missing"), "cannot write");
}

#[test]
fn a_file_given_twice_is_read_once() {
    let scratch = tempfile::tempdir().unwrap();
    fs::create_dir(scratch.path().join("inner")).unwrap();
    fs::write(scratch.path().join("a.rs"), program("x")).unwrap();
    let paths = [scratch.path().to_owned(), scratch.path().join("inner/../a.rs")];
    assert_eq!(Declarations::read(paths).unwrap().programs().len(), 1);
}
