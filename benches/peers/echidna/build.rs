//! Generates the functions under test.

fn main() {
    rowjet_codegen::build("programs");
}
