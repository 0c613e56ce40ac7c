//! Compiles C programs against the generated header and the shared library, and runs them.

#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use lifetimes::weibull;
use rowjet_runtime::{Binding, Device};

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-pedantic", "-Werror"];

/// What a command prints. It must succeed.
fn output(command: &mut Command) -> String {
    let finished = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [printed, errors] =
        [finished.stdout, finished.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(finished.status.success(), "{command:?}\n{printed}\n{errors}");
    printed
}

/// Builds a C file of this crate, and gives what it prints.
fn run(source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("lifetimes.h"), lifetimes::c_header()).unwrap();
    // Cargo leaves the shared library beside the tests.
    let test = std::env::current_exe().unwrap();
    let library = test.parent().unwrap().display();
    let mut compiler = Command::new("cc");
    compiler.current_dir(&folder).args(["-std=c99", "-I."]).args(STRICT);
    compiler.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(source));
    output(compiler.args([&format!("-L{library}"), &format!("-Wl,-rpath,{library}"), "-llifetimes", "-lm"]));
    output(Command::new(folder.path().join("a.out")).env_remove("LD_LIBRARY_PATH"))
}

#[test]
fn the_whole_interface_works() {
    assert!(run("tests/interface.c").contains("the call was cancelled"));
}

#[test]
fn the_example_has_the_bits_of_rust() {
    let printed = run("fit.c");
    let from_c: Vec<f64> = printed.lines().last().unwrap().split(' ').map(|number| number.parse().unwrap()).collect();

    let x = [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0].map(|group| [1.0, group]);
    let bindings = weibull::Bindings {
        eta: Binding::linear(x, 0),
        log_scale: Binding::free(2),
        time: [6.0, 9.0, 13.0, 20.0, 11.0, 25.0, 31.0, 40.0],
        event: [1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0],
    };
    let fit = rowjet_fit::Solver::new().solve(&Device::from_env().unwrap(), &bindings.model().unwrap()).unwrap();
    assert!(fit.converged());
    assert_eq!(from_c, fit.coefficients.to_vec());
}

#[test]
#[ignore = "needs g++"]
fn the_header_is_also_cpp() {
    let header = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&header, lifetimes::c_header()).unwrap();
    output(Command::new("g++").args(["-fsyntax-only", "-xc++"]).args(STRICT).arg(header.path()));
}
