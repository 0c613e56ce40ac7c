//! The expected fits are those of R's `optim`, with the frailty integrated by `integrate`.

use crate::support::*;

// This brings in the page's programs too.
example!("let inputs = gompertz::Inputs");

#[test]
fn the_first_program() -> Outcome {
    main()
}

#[test]
fn the_fits() -> Outcome {
    let time = [0.9, 1.4, 1.7, 2.3, 3.0, 2.8, 1.6, 2.1, 2.4, 2.9, 3.0, 3.0];
    let treated = [0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0];
    let died = time.map(|time| time < 3.0);
    let device = cpu();
    let mut printed = String::new();
    macro_rules! println {
        ($($arguments:tt)*) => { printed = format!($($arguments)*) };
    }

    example!("let plain");
    assert_shows(text!("log-likelihood -12"), &printed);
    assert_near(plain.log_likelihood, -12.01137241);

    example!("let grouped");
    assert_shows(text!("log-likelihood -7"), &printed);
    assert_near(grouped.log_likelihood, -7.452982679);
    Ok(())
}

#[test]
fn the_files_are_those_of_the_examples() {
    assert_is_file(text!("rowjet_codegen::build"), "examples/downstream/build.rs");
    assert_is_file(text!("rowjet_python_build::build"), "examples/python/build.rs");
    assert_is_file(text!("rowjet_python::module!"), "examples/python/src/lib.rs");
    assert_quotes(&read("examples/python/programs/gompertz.rs"), "docs/tutorial.md");
}
