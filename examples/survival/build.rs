//! Generates the survival row, from the declaration that `rowjet` ships.

fn main() {
    rowjet_codegen::build("../../programs/survival.rs");
}
