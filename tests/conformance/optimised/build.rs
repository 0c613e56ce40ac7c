//! Generates Rust for a batch of random programs.

#[path = "../src/forcing.rs"]
mod forcing;

use rowjet_codegen::Target;
use rowjet_random_programs as random;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=ROWJET_FIRST_SEED");
    println!("cargo::rerun-if-env-changed=ROWJET_COMPILED_PROGRAMS");
    let programs: Vec<random::Program> = random::compiled_seeds().map(random::program).collect();
    let mut rust = String::new();
    for (forcing, source) in random::files(&programs) {
        rust += &forcing::parse(&source, forcing)?.emit(Target::Rust);
    }
    let folder = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(folder.join("programs.rs"), rust)?)
}
