//! Generates the shipped programs, as any user's build script would.

use rowjet_codegen::Build;

fn main() {
    rowjet_codegen::build("programs");
    // What only `rowjet::cg` and `rowjet::cells` call is not part of the public interface, so it is generated apart.
    let solver = Build::new().name("cg_solver").path("programs/cg.rs").path("programs/cg");
    if let Err(error) = solver.run().and_then(|_| Build::new().name("cells").path("programs/cells").run()) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
