//! Generates these programs, and those that exercise vector code in `tests/machine-code`.

fn main() -> Result<(), rowjet_codegen::Error> {
    rowjet_codegen::Build::new().path("declarations.rs").path("../machine-code/declarations.rs").run()
}
