//! Generates the programs under test.

fn main() {
    rowjet_codegen::build("declarations.rs");
}
