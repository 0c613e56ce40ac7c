use crate::support::*;

include_programs!();

#[test]
fn the_first_call() -> Outcome {
    let eta = array![0.3];
    let t = [0.3];
    let d = [1.0];
    example!("eta.view()");
    assert_near(out.value[0], 1.4);
    Ok(())
}

#[test]
fn the_downstream_crate_is_shown_as_it_is() {
    assert_is_file(text!("waiting-times"), "examples/downstream/Cargo.toml");
    assert_is_file(text!("rowjet_codegen::build"), "examples/downstream/build.rs");
    assert_is_file(text!("pub fn gamma"), "examples/downstream/programs/gamma.rs");
    assert_is_file(text!("each row: "), "examples/downstream/src/main.rs");
    assert_is_file(text!("results_keep_their_bits"), "examples/downstream/tests/gamma.rs");
}
