//! Generates the shipped programs, as any user's build script would.

use rowjet_codegen::Build;

fn main() {
    rowjet_codegen::build("programs");
    // What only `rowjet::cg` and `rowjet::cells` call is not part of the public interface, so it is generated apart.
    let solver = Build::new().name("cg_solver").path("programs/cg.rs").path("programs/cg");
    let has_flexible_row = std::env::var_os("CARGO_FEATURE_FLEXIBLE").is_some();
    let cells =
        Build::new().name("cells").path(if has_flexible_row { "programs/cells" } else { "programs/cells/index.rs" });
    if let Err(error) = solver.run().and_then(|_| cells.run()) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
