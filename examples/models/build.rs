//! Generates the examples' programs.

fn main() {
    rowjet_codegen::build("programs");
}
