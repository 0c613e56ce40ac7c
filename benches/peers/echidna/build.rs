//! Generates the function under test.

fn main() {
    rowjet_codegen::build("rosenbrock.rs");
}
