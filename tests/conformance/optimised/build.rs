//! Generates Rust for a batch of random programs.

use rowjet_codegen::{Declarations, Target};
use rowjet_random_programs as random;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=ROWJET_FIRST_SEED");
    println!("cargo::rerun-if-env-changed=ROWJET_COMPILED_PROGRAMS");
    let programs = random::compiled_seeds().map(random::program);
    let declarations = Declarations::parse(programs.map(|program| (program.name, program.source)))?;
    let folder = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(folder.join("programs.rs"), declarations.emit(Target::Rust))?)
}
