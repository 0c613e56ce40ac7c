//! Generates the shipped programs, as any user's build script would.

use rowjet_codegen::Build;

fn main() {
    // What only `rowjet::cg` and `rowjet::cells` call is not part of the public interface, so it is generated apart.
    let builds = [
        Build::new().path("programs"),
        Build::new().name("cg_solver").path("programs/cg.rs").path("programs/cg"),
        Build::new().name("cells").path("programs/cells"),
    ];
    let outcomes =
        std::thread::scope(|scope| builds.map(|build| scope.spawn(move || build.run())).map(|run| run.join()));
    for outcome in outcomes {
        if let Err(error) = outcome.expect("the generator does not panic") {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }
}
