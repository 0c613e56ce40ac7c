//! Generates Rust for a batch of random programs.

#[path = "../src/random/mod.rs"]
#[allow(dead_code, reason = "only the programs' text is needed here")]
mod random;

use rowjet_codegen::{Declarations, Target};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=ROWJET_FIRST_SEED");
    println!("cargo::rerun-if-env-changed=ROWJET_COMPILED_PROGRAMS");
    let programs = random::compiled_seeds().map(random::program);
    let declarations = Declarations::parse(programs.map(|program| (program.name, program.source)))?;
    let folder = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(folder.join("programs.rs"), declarations.emit(Target::Rust))?)
}
