//! Generates the shipped programs, as any user's build script would.

fn main() {
    rowjet_codegen::build("programs");
}
