use std::process::Command;

use crate::support::*;

#[test]
fn the_files_are_those_of_the_example() {
    assert_quotes(text!("rowjet_c::export!"), "examples/c/src/lib.rs");
    assert_quotes(text!("c_header()"), "examples/c/src/main.rs");
}

#[test]
#[ignore = "needs g++"]
fn a_call_compiles_as_c() -> Outcome {
    let source = format!(
        "#include <stdio.h>
        {}
        int call(lifetimes_device *device, double *time, double *event, size_t rows) {{
            {}
            return total < 0;
        }}",
        lifetimes::c_header(),
        text!("lifetimes_call(")
    );
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, source)?;
    let options = ["-x", "c", "-std=c99", "-Wall", "-Werror", "-fsyntax-only"];
    assert!(Command::new("gcc").args(options).arg(file.path()).status()?.success());
    Ok(())
}
