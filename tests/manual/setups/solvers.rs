use crate::support::*;

#[test]
fn the_warning_of_an_equality() -> Outcome {
    let declarations = rowjet_codegen::Declarations::parse([("box_cox.rs", text!("pub fn box_cox"))])?;
    let [warning] = declarations.programs()[0].warnings() else { panic!("there is not exactly one warning") };
    assert!(warning.contains("allow(equality)"), "{warning}");
    Ok(())
}
