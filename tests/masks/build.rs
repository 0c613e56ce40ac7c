//! Generates the predicate that the tests fuse with a reduction.

fn main() {
    rowjet_codegen::build("programs/within.rs");
}
