//! Generates the programs whose machine code is read.

fn main() {
    rowjet_codegen::build("declarations.rs");
}
