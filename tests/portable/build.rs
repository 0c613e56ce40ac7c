//! Generates the programs.

fn main() {
    rowjet_codegen::build("declarations.rs");
}
