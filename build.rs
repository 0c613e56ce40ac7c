//! Generates the shipped programs, as any user's build script would.

use rowjet_codegen::Build;

fn main() {
    rowjet_codegen::build("programs");
    // The solver's bookkeeping is not part of the public interface, so it is generated apart.
    if let Err(error) = Build::new().name("cg_solver").path("programs/cg.rs").path("programs/cg").run() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
