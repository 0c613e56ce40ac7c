//! Generates the programs of every eval.

fn main() {
    rowjet_codegen::build("programs");
}
