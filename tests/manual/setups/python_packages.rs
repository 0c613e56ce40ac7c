use crate::support::*;

example!("by_name::find");

#[test]
fn calling_by_name() -> Outcome {
    Ok(main()?)
}

#[test]
fn the_files_are_those_of_the_example() {
    assert_is_file(text!("[package]"), "examples/python/Cargo.toml");
    assert_is_file(text!("rowjet_python_build::build"), "examples/python/build.rs");
    assert_is_file(text!("rowjet_python::module!"), "examples/python/src/lib.rs");
    assert_is_file(text!("[tool.maturin]"), "examples/python/pyproject.toml");
}
