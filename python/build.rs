//! The crate `rowjet` has the programs' code, so this writes only their stubs and the module's Python half.

use rowjet_codegen::Declarations;

const PROGRAMS: &str = "../programs";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={PROGRAMS}");
    rowjet_python_build::write_package(&Declarations::read([PROGRAMS])?, "_programs")
}
